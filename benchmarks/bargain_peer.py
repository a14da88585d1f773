"""Runs BARGAIN's joint precision and recall method on saved scores. Its own environment runs this file."""

import json
import sys

import numpy as np
from BARGAIN import BARGAIN_PR, Oracle, Proxy


def main() -> None:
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
            return truth[indexes].astype(int)

    method = BARGAIN_PR(Student(), Teacher(), delta=0.05, target=0.9, verbose=False, seed=int(job["seed"]))
    found = method.process(np.arange(len(truth)))
    print(json.dumps({"calls": len(asked), "found": found}))


if __name__ == "__main__":
    main()
