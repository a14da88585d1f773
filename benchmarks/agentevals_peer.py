"""Runs agentevals' trajectory evaluators on a JSON file of cases. Its own environment runs this file."""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

from agentevals.trajectory.match import create_trajectory_match_evaluator


def main() -> None:
    given, scores = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), []
    started = time.process_time()
    for settings in given["settings"]:
        evaluate = create_trajectory_match_evaluator(
            trajectory_match_mode=settings["mode"],
            tool_args_match_mode=settings["argument_mode"],
            tool_args_match_overrides=settings.get("argument_modes"),
        )
        scores.append(
            {
                case["id"]: evaluate(outputs=case["messages"], reference_outputs=case["reference"])["score"]
                for case in given["cases"]
            }
        )
    seconds = time.process_time() - started
    print(json.dumps({"version": version("agentevals"), "scores": scores, "seconds": seconds}))


if __name__ == "__main__":
    main()
