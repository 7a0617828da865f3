import dataclasses
import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from udpipe_future.cli.options import (
    DeviceOption,
    Encoding,
    InputOption,
    PrecisionOption,
    Threads,
    Treebanks,
    repeatable,
    treebank_names,
)
from udpipe_future.support.errors import InputError, needs_extra
from udpipe_future.support.files import replacing, require_not_inputs
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.formats import OutputFormat

if TYPE_CHECKING:
    from ..recipe import Recipe
    from ..running.jobs import Job
    from ..running.plan import Plan
    from ..running.runners import Requests
    from ..running.workspace import Workspace

log = logging.getLogger(__name__)
app = typer.Typer(help="Run grids of trainings, here or on Slurm, and report on them.", no_args_is_help=True)

RecipeName = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A TOML file, or small, best, compact, hungarian, or table1 to table6.")
]
Work = Annotated[Path, typer.Option(metavar="DIR", help="The folder for data, jobs and results.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="A UD release. By default, WORK/data/RELEASE.")]
Results = Annotated[Path | None, typer.Option(metavar="DIR", help="By default, WORK/results/RECIPE.")]
Rows = Annotated[list[str] | None, repeatable("--row", "NAME", "Only this row.")]
Changes = Annotated[list[str] | None, repeatable("--set", "KEY=VALUE", "Change all rows, as in words=300000.")]
Processes = Annotated[int, typer.Option("--jobs", min=1, help="Local jobs at a time. They share the cores.")]
Slurm = Annotated[bool, typer.Option("--slurm", help="Submit the jobs to Slurm, and return.")]
Gpus = Annotated[int, typer.Option(min=0, help="Slurm: GPUs for each job that can use them.")]
Memory = Annotated[int, typer.Option(min=1, help="Slurm: gigabytes for each job.")]
Minutes = Annotated[int, typer.Option("--time", min=3, help="Slurm: minutes, after which a job is requeued.")]
Sbatch = Annotated[list[str] | None, repeatable("--sbatch", "KEY=VALUE", "Slurm: such as partition=gpu.")]

WORK = Path("runs")
SLURM_THREADS, SLURM_MEMORY_GB, SLURM_MINUTES = 4, 8, 1440


@app.command()
def fetch(
    recipe: RecipeName,
    work: Work = WORK,
    data: Data = None,
    treebanks: Treebanks = None,
    rows: Rows = None,
    changes: Changes = None,
    url: Annotated[str | None, typer.Option(help="A mirror of the treebanks, as for `download`.")] = None,
    dump_url: Annotated[str | None, typer.Option(help="A mirror of the dumps, with {edition} in it.")] = None,
) -> None:
    """Get a recipe's treebanks, Wikipedia dumps and encoders, for nodes that are offline."""
    from udpipe_future.features.contextual.embedder import load_embedder

    mirrors = {name: given for name, given in (("treebank_url", url), ("dump_url", dump_url)) if given}
    plan = _plan(_cut(recipe, treebanks, rows, changes), work, data, None, **mirrors).fetched()
    for request in plan.embedders:
        log.info("At hand: %s", load_embedder(request, Hardware(device="cpu")).record)


@app.command()
def run(
    recipe: RecipeName,
    work: Work = WORK,
    data: Data = None,
    results: Results = None,
    treebanks: Treebanks = None,
    rows: Rows = None,
    changes: Changes = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs, and estimate their cost.")] = False,
    processes: Processes = 1,
    slurm: Slurm = False,
    gpus: Gpus = 0,
    memory: Memory = SLURM_MEMORY_GB,
    minutes: Minutes = SLURM_MINUTES,
    sbatch: Sbatch = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
) -> None:
    """Do whatever a recipe still needs: fetch, prepare, train, predict and score."""
    plan = _plan(_cut(recipe, treebanks, rows, changes), work, data, results)
    if dry_run:
        _list_jobs(plan)
        return
    requests = _requests(gpus, memory, minutes, sbatch) if slurm else None
    plan = plan.fetched()
    for result, changes in plan.outdated():
        log.info("%s is made again, for a change of %s", result, ", ".join(changes))
    _start(plan.workspace, processes, requests, Hardware(device=device, threads=threads, precision=precision))


@app.command()
def status(
    recipe: RecipeName,
    work: Work = WORK,
    data: Data = None,
    results: Results = None,
    treebanks: Treebanks = None,
    rows: Rows = None,
    changes: Changes = None,
) -> None:
    """Show each unfinished job's state. Give it the options that `run` had."""
    from ..running.runners import slurm_queue, still_to_do

    jobs = _plan(_cut(recipe, treebanks, rows, changes), work, data, results).workspace.jobs.values()
    queue = slurm_queue(jobs)
    states = {job: job.state(queue) for job in still_to_do(jobs)}
    for job, state in states.items():
        if state != "waiting":
            print(_described(job, state))
    counts = {"done": len(jobs) - len(states), **Counter(states.values())}
    print(", ".join(f"{count} {state}" for state, count in counts.items()))
    raise typer.Exit(int("failed" in counts))


@app.command()
def report(
    recipe: RecipeName,
    work: Work = WORK,
    results: Results = None,
    treebanks: Treebanks = None,
    rows: Rows = None,
    changes: Changes = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="By default, WORK/reports/RECIPE.")
    ] = None,
    published: Annotated[bool, typer.Option("--published", help="Report on the paper's scores, not ours.")] = False,
) -> None:
    """Write tables in Markdown, LaTeX and TSV, and figures. It needs only the results."""
    from ..recipe import load_recipe
    from ..reporting.report import write_report
    from ..reporting.summary import Summary

    whole = load_recipe(recipe)
    cut = whole.cut(treebank_names(treebanks), rows or (), changes or ())
    summary = Summary.of_paper(cut) if published else Summary.of_folder(cut, results or work / "results" / cut.name)
    folder = output or work / "reports" / cut.name
    print(write_report(summary, whole, "published" if published else "ours", folder), end="")
    log.info("Saved %s", folder)


@app.command()
def plot(
    table: Annotated[Path, typer.Argument(metavar="TSV", help="With the columns treebank, system, LAS and words/s.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="An SVG, PNG or PDF.")],
) -> None:
    """Plot systems' accuracy against their speed."""
    with needs_extra("experiments"):
        from ..reporting.tradeoff import tradeoff_figure

    if output.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"{output} must end in .svg, .png or .pdf")
    require_not_inputs([output], [table])
    with replacing(output) as temporary:
        tradeoff_figure(table).savefig(temporary, dpi=130)


@app.command()
def annotate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files or folders.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the shards.")],
    shard_size: Annotated[int, typer.Option(min=1, help="Characters of input in a shard.")] = 20_000_000,
    input_format: InputOption = None,
    output_format: Annotated[OutputFormat, typer.Option("--format", help="What to write.")] = "conllu",
    contextual: Annotated[list[str] | None, repeatable("--contextual", "EMBEDDER", "As for `predict`.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="The treebank, in a model of several.")] = None,
    encoding: Encoding = "utf-8",
    processes: Processes = 1,
    slurm: Slurm = False,
    gpus: Gpus = 0,
    memory: Memory = SLURM_MEMORY_GB,
    minutes: Minutes = SLURM_MINUTES,
    sbatch: Sbatch = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
) -> None:
    """Annotate a large corpus in shards, each a job. Running it again does what is missing."""
    from udpipe_future.pipeline.file_plan import Formats
    from udpipe_future.pipeline.options import Options

    from ..running.shards import plan_shards

    formats = Formats(input=input_format, output=output_format, encoding=encoding)
    requests = _requests(gpus, memory, minutes, sbatch) if slurm else None
    workspace = plan_shards(model, contextual or (), files, output, Options(variant=variant), formats, shard_size)
    _start(workspace, processes, requests, Hardware(device=device, threads=threads, precision=precision))


def _cut(name: str, treebanks: str | None, rows: list[str] | None, changes: list[str] | None) -> "Recipe":
    from ..recipe import load_recipe

    return load_recipe(name).cut(treebank_names(treebanks), rows or (), changes or ())


def _plan(recipe: "Recipe", work: Path, data: Path | None, results: Path | None, **mirrors: str) -> "Plan":
    from ..running.plan import Plan
    from ..running.sources import Sources

    treebanks = (data or work / "data" / recipe.release).absolute()
    sources = Sources(release=recipe.release, treebanks=treebanks, dumps=work / "data" / "wikipedia", **mirrors)
    return Plan(recipe, sources, work, results or work / "results" / recipe.name)


def _requests(gpus: int, memory: int, minutes: int, sbatch: list[str] | None) -> "Requests":
    from ..running.runners import Requests

    if wrong := [option for option in sbatch or () if "=" not in option]:
        raise InputError(f"--sbatch takes KEY=VALUE, not {wrong[0]!r}")
    return Requests(gpus=gpus, memory_gb=memory, minutes=minutes, sbatch=dict(o.split("=", 1) for o in sbatch or ()))


def _start(workspace: "Workspace", processes: int, requests: "Requests | None", hardware: Hardware) -> None:
    from ..running.runners import run_locally, still_to_do, submit_to_slurm

    workspace.remember_digests()
    jobs = still_to_do(workspace.jobs.values())
    log.info("%d of %d jobs to do", len(jobs), len(workspace.jobs))
    threads = hardware.threads or (SLURM_THREADS if requests else max(1, hardware.cores // processes))
    hardware = dataclasses.replace(hardware, threads=threads)
    if requests:
        submit_to_slurm(jobs, requests, hardware)
    elif failed := run_locally(jobs, processes, hardware):
        raise InputError("\n".join([f"{len(failed)} jobs failed", *(_described(job, "failed") for job in failed)]))


def _described(job: "Job", state: str) -> str:
    lines = job.last_lines(5 if state in ("failed", "interrupted") else 1)
    return "\n    ".join([f"{state}: {job.name} ({job.folder})", *lines])


def _list_jobs(plan: "Plan") -> None:
    from ..running.costs import estimate
    from ..running.runners import still_to_do

    jobs = still_to_do(plan.workspace.jobs.values())
    print(*(job.name for job in jobs), f"{len(jobs)} of {len(plan.workspace.jobs)} jobs to do.", sep="\n")
    if missing := plan.missing_files():
        print(f"No estimate, since {len(missing)} input files are not at hand, such as {missing[0]}.")
        return
    costs = list(map(estimate, jobs))
    hours, gigabytes = sum(cost.core_seconds for cost in costs) / 3600, sum(cost.size for cost in costs) / 1e9
    print(f"Roughly {hours:.1f} hours of one CPU core, and {gigabytes:.1f} GB of disk.")
