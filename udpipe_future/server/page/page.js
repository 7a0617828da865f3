const COLUMNS = ["id", "form", "lemma", "upos", "head", "deprel", "xpos", "feats"];
const SENTENCES_AT_ONCE = 20, LINES_AT_ONCE = 2000;
const $ = (id) => document.getElementById(id);

let models = {}, conllu = "", blocks = [], shown = 0, current = new AbortController();

function say(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

// Runs an action, and shows why it failed, unless a newer one replaced it.
const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, true);
  }
};

async function post(path, parameters) {
  const body = new FormData();
  // As files, so that the browser leaves line ends as they are.
  for (const [name, value] of Object.entries(parameters)) body.append(name, new Blob([value]));
  const response = await fetch(path, { method: "POST", body, signal: current.signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function inputParameters() {
  const kind = $("input").value, options = kind === "lines" ? "presegmented" : "";
  if (kind === "conllu" || kind === "horizontal") return { input: kind };
  return models[$("model").value].includes("tokenizer") ? { tokenizer: options } : { input: `generic_tokenizer=${options}` };
}

async function annotate(event) {
  event.preventDefault();
  current.abort();
  current = new AbortController();
  $("result").hidden = true;
  say("Annotating…");
  const common = { data: $("text").value, model: $("model").value, tagger: "", parser: "", confidence: "" };
  conllu = (await post("process", { ...common, ...inputParameters() })).result;
  blocks = conllu.split("\n\n").filter(Boolean);
  shown = 0;
  $("sentences").replaceChildren();
  await showMore();
  say(blocks.length === 1 ? "1 sentence." : `${blocks.length} sentences.`);
}

async function showMore() {
  const start = shown;
  let end = start;
  for (let lines = 0; end < Math.min(blocks.length, start + SENTENCES_AT_ONCE) && lines < LINES_AT_ONCE; end++) {
    lines += blocks[end].split("\n").length;
  }
  const drawn = await post("draw", { data: blocks.slice(start, end).join("\n\n") });
  if (shown !== start) return; // A second click got there first.
  $("result").hidden = blocks.length === 0;
  const sections = drawn.map((sentence, index) => addSentence(sentence, start + index + 1));
  shown = end;
  $("more").hidden = shown === blocks.length;
  if (start) sections[0].focus();
}

function addSentence({ text, svg, words }, number) {
  const section = $("sentence").content.firstElementChild.cloneNode(true);
  section.querySelector("h2").textContent = text;
  const tree = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  tree.setAttribute("aria-label", `The tree of sentence ${number}. The table below has the same words.`);
  section.querySelector(".tree").append(tree);
  for (const word of words) {
    const row = section.querySelector("tbody").insertRow();
    for (const column of COLUMNS) {
      const cell = row.insertCell().appendChild(document.createElement("bdi"));
      cell.textContent = word[column] ?? "_";
      if (column in word.doubts) {
        cell.className = "doubt";
        cell.after(` ${Math.floor(100 * word.doubts[column])}%`);
      }
    }
  }
  section.querySelector("button").onclick = () => save(`sentence-${number}.svg`, svg, "image/svg+xml");
  $("sentences").append(section);
  // A right-to-left tree starts at its right end.
  if (section.querySelector("h2").matches(":dir(rtl)")) section.querySelector(".tree").dir = "rtl";
  return section;
}

function save(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function readFile() {
  const [file] = $("file").files;
  if (!file) return;
  const bytes = await file.arrayBuffer();
  try {
    $("text").value = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8. Save it as UTF-8, or paste its text.`);
  }
  if (file.name.toLowerCase().endsWith(".conllu")) $("input").value = "conllu";
  else if ($("input").value === "conllu") $("input").value = "text";
  say("");
}

$("form").onsubmit = reporting(annotate);
$("more").onclick = reporting(showMore);
$("file").onchange = reporting(readFile);
$("download").onclick = () => save("annotated.conllu", conllu, "application/conllu");
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("form").requestSubmit();
};

await reporting(async () => {
  const listing = await post("models", {});
  models = listing.models;
  $("model").append(...Object.keys(models).map((name) => new Option(name, name)));
  $("model").value = listing.default_model;
})();
