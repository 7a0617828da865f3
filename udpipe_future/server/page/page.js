// The page sends text to /process, and shows the result by sending its sentences to /draw, a few at a time.

const COLUMNS = ["id", "form", "lemma", "upos", "head", "deprel", "xpos", "feats"];
const SENTENCES_AT_ONCE = 20;
const LINES_AT_ONCE = 2000; // Long sentences are drawn in smaller groups.
const $ = (id) => document.getElementById(id);

let models = {}; // It maps each model's name to its components.
let conllu = ""; // This is the latest result.
let sentences = []; // Each is one sentence of that result, as CoNLL-U.
let shown = 0; // So many of them have been drawn.
let requests = new AbortController(); // A new annotation cancels the requests of the one before.

// Show a message in the status line.
function say(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

// Return an event handler that runs the action and shows why it failed, unless a newer action cancelled it.
const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, true);
  }
};

// Send a form to the server, and return its JSON reply.
async function post(path, parameters) {
  const body = new FormData();
  // The values go as files, because the browser would change the line ends of ordinary fields.
  for (const [name, value] of Object.entries(parameters)) body.append(name, new Blob([value]));
  const response = await fetch(path, { method: "POST", body, signal: requests.signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Return the parameters that tell /process how to read the text.
function inputParameters() {
  const kind = $("input").value;
  if (kind === "conllu" || kind === "horizontal") return { input: kind };
  const options = kind === "lines" ? "presegmented" : "";
  const hasTokenizer = models[$("model").value].includes("tokenizer");
  return hasTokenizer ? { tokenizer: options } : { input: `generic_tokenizer=${options}` };
}

// Annotate the text in the box, and show its first sentences.
async function annotate(event) {
  event.preventDefault();
  requests.abort();
  requests = new AbortController();
  $("result").hidden = true;
  say("Annotating…");
  const common = { data: $("text").value, model: $("model").value, tagger: "", parser: "", confidence: "" };
  conllu = (await post("process", { ...common, ...inputParameters() })).result;
  sentences = conllu.split("\n\n").filter(Boolean);
  shown = 0;
  $("sentences").replaceChildren();
  await showMore();
  say(sentences.length === 1 ? "1 sentence." : `${sentences.length} sentences.`);
}

// Draw the next group of sentences.
async function showMore() {
  const start = shown;
  const limit = Math.min(sentences.length, start + SENTENCES_AT_ONCE);
  let end = start;
  for (let lines = 0; end < limit && lines < LINES_AT_ONCE; end++) {
    lines += sentences[end].split("\n").length;
  }
  const drawn = await post("draw", { data: sentences.slice(start, end).join("\n\n") });
  if (shown !== start) return; // Another click has drawn this group meanwhile.
  $("result").hidden = sentences.length === 0;
  const sections = drawn.map((sentence, index) => addSentence(sentence, start + index + 1));
  shown = end;
  $("more").hidden = shown === sentences.length;
  if (start) sections[0].focus();
}

// Append a section with the tree and the table of words that /draw returned, and return the section.
function addSentence({ text, svg, words }, number) {
  const section = $("sentence").content.firstElementChild.cloneNode(true);
  section.querySelector("h2").textContent = text;
  const tree = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  tree.setAttribute("aria-label", `The tree of sentence ${number}. The table below has the same words.`);
  section.querySelector(".tree").append(tree);
  for (const word of words) {
    const row = section.querySelector("tbody").insertRow();
    for (const column of COLUMNS) {
      // A <bdi> keeps a right-to-left word from reordering the text beside it.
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

// Let the browser download a text as a file.
function save(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Put the chosen file's text into the box, and set the kind of input by the file's name.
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

// Fill the menu of models.
async function listModels() {
  const listing = await post("models", {});
  models = listing.models;
  $("model").append(...Object.keys(models).map((name) => new Option(name, name)));
  $("model").value = listing.default_model;
}

$("form").onsubmit = reporting(annotate);
$("more").onclick = reporting(showMore);
$("file").onchange = reporting(readFile);
$("download").onclick = () => save("annotated.conllu", conllu, "application/conllu");
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("form").requestSubmit();
};

await reporting(listModels)();
