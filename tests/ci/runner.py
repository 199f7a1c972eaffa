"""Enough of an Actions runner to execute a workflow's own `run` steps, and to read its log."""

import base64
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import yaml


def obeyed(log):
    """The commands that a runner would act on, as (name, properties, message)."""
    found, resume = [], None
    for line in re.split(r"\r\n|\r|\n", log):
        new = re.match(r"\s*::(\S+?)(?: (.*?))?::(.*)", line)
        command = new or re.search(r"##\[([^\] ]+)(?: ([^\]]*))?\](.*)", line)
        if not command:
            continue
        name, properties, message = command.groups("")
        if resume:
            resume = None if name.lower() == resume else resume
        elif name == "stop-commands":
            resume = message.lower()
        else:
            pairs = (it.split("=", 1) for it in properties.split(",") if it)
            found.append((name, {key: unquote(value) for key, value in pairs}, unquote(message)))
    assert resume is None
    return found


def reporter_totals(payloads):
    """What Classroom's reporter reports, what it displays, and whether it fails the job."""
    runners = [json.loads(base64.b64decode(it)) for it in payloads]
    most = reported = displayed = 0
    for runner in runners:
        tests = runner["tests"]
        assert {runner["status"], *(it["status"] for it in tests)} <= {"pass", "fail", "error"}
        most += runner["max_score"]
        displayed += sum(it["status"] == "pass" for it in tests) / len(tests) * runner["max_score"]
        for test in tests if runner["max_score"] else ():
            reported += test["score"]
    return reported, displayed, most, any(it["status"] != "pass" for it in runners)


@dataclass
class Run:
    workspace: Path
    temp: Path
    log: str = ""
    summary: str = ""
    failed: list = field(default_factory=list)
    actions: dict = field(default_factory=dict)
    """The settings of each action that was reached, by its name."""
    environments: dict = field(default_factory=dict)


def run_workflow(workspace, name, temp, environment=None, values=None):
    """`values` are those of expressions, such as `inputs.set`. Installing is left out."""
    workflow = yaml.safe_load((workspace / ".github/workflows" / name).read_text())
    (job,) = workflow["jobs"].values()
    temp.mkdir()
    run, values = Run(workspace, temp), {"runner.temp": str(temp), **(values or {})}

    def filled(table):
        def fill(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda it: values.get(it[1], ""), str(text))

        return {key: fill(value) for key, value in table.items()}

    def holds(term):
        if term in ("always()", "!cancelled()"):
            return True
        if found := re.fullmatch(r"(\S+) == '(\w+)'", term):
            return values.get(found[1]) == found[2]
        assert re.fullmatch(r"inputs\.\w+", term), term
        return values.get(term)

    for step in job["steps"]:
        if "pip install" in step.get("run", ""):
            continue
        terms = step["if"].strip("${} ").split(" && ") if "if" in step else None
        if not (all(map(holds, terms)) if terms else not run.failed):
            continue
        variables = filled(workflow.get("env", {}) | step.get("env", {}))
        if "uses" in step:
            run.actions[step["uses"].partition("@")[0]] = filled(step["with"]) | variables
            continue
        assert "${{" not in step["run"], "A value must reach a script through its environment."
        run.environments[step["name"]] = variables
        status, outputs = _run_step(run, step["run"], (environment or {}) | variables)
        run.failed += [step["name"]] * bool(status)
        values[f"steps.{step.get('id')}.outcome"] = "failure" if status else "success"
        values |= {f"steps.{step.get('id')}.outputs.{key}": value for key, value in outputs}
    return run


def _run_step(run, script, variables):
    output, summary = run.temp / "output", run.temp / "summary"
    for path in (output, summary):
        path.write_text("")
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=run.workspace,
        env=os.environ
        | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTIONS": "true",
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(run.temp),
        }
        | variables,
        capture_output=True,
        timeout=300,
    )
    run.log += done.stdout.decode()
    assert not done.stderr, done.stderr.decode()
    run.summary += summary.read_text(encoding="utf-8")
    return done.returncode, [line.split("=", 1) for line in output.read_text().splitlines()]
