"""Runs BARGAIN's joint precision and recall method on saved scores. Its own environment runs this file."""

import json
import sys

import numpy as np
from BARGAIN import BARGAIN_PR, Oracle, Proxy
from BARGAIN.bounds import betting_bounds


def variance(count: int, seen: np.ndarray) -> float:
    """The package's own formula, for zeros and ones. Its way takes minutes on a close call."""
    ones = np.count_nonzero(seen[:count])
    mean = (0.5 + ones) / (count + 1)
    return (0.25 + ones * (1 - mean) ** 2 + (count - ones) * mean**2) / (count + 1)


def main() -> None:
    betting_bounds.__sigma_squared = variance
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
