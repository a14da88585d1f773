"""Runs BARGAIN's joint precision and recall method on saved scores. Its own environment runs this file."""

import json
import sys

import numpy as np
from BARGAIN import BARGAIN_PR, Oracle, Proxy
from BARGAIN.bounds import betting_bounds


def bets(seen: np.ndarray, alpha: float, is_fixed: bool) -> np.ndarray:
    """These three are the package's formulas, as arrays. Its loops take many minutes on a close call."""
    before, ones = np.arange(len(seen)), np.cumsum(seen) - seen
    mean = (0.5 + ones) / (before + 1)
    variance = (0.25 + ones * (1 - mean) ** 2 + (before - ones) * mean**2) / (before + 1)
    horizon = len(seen) if is_fixed else (before + 1) * np.log(before + 2)
    return np.sqrt(2 * np.log(2 / alpha) / (horizon * variance))


def may_be_below(seen, target, alpha, most, theta, is_finite=False, size=0, is_fixed=True):
    left = (size * target - np.cumsum(seen) + seen) / (size - np.arange(len(seen))) if is_finite else target
    wealth = np.cumprod(1 + np.minimum(bets(seen, alpha, is_fixed), most / left) * (seen - left))
    return not (theta * wealth >= 1 / alpha).any()


def may_be_above(seen, target, alpha, most, theta, is_finite=False, size=0, is_fixed=True):
    left = np.full(len(seen), target)
    if is_finite:
        left[1:] = (size * target - np.cumsum(seen[:-1])) / (size - np.arange(len(seen) - 1))
    wealth = np.cumprod(1 - np.minimum(bets(seen, alpha, is_fixed), most / (1 - left[-1])) * (seen - left))
    return not ((1 - theta) * wealth >= 1 / alpha).any()


def main() -> None:
    betting_bounds.__k_plus, betting_bounds.__k_minus = may_be_below, may_be_above
    job = np.load(sys.argv[1])
    chances, truth, asked = job["chances"], job["truth"], set(job["asked"].tolist())

    # Both answer in bulk, since the package's own methods would start a thread's task for each record.
    class Student(Proxy):
        def get_preds_and_scores(self, indexes, records):
            own = chances[indexes]
            return (own > 0.5).astype(int), np.maximum(own, 1 - own)

    class Teacher(Oracle):
        def get_pred(self, records, indexes=None):
            asked.update(indexes.tolist())
            if len(asked) > job["most"]:
                print(json.dumps({"calls": len(asked), "found": []}))
                sys.exit()
            return truth[indexes].astype(int)

    method = BARGAIN_PR(Student(), Teacher(), delta=0.05, target=0.9, verbose=False, seed=int(job["seed"]))
    found = method.process(np.arange(len(truth)))
    print(json.dumps({"calls": len(asked), "found": found}))


if __name__ == "__main__":
    main()
