"""MDAV under Gower's distance, the usual method for mixed tables, as a plain baseline in NumPy.

A group gets the mean of each number and the most frequent value of each category. The rows keep their order.
"""

import sys

import numpy as np
import polars as pl


def gower_mdav(numbers: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Both arrays have one row for each column of the table."""
    numbers = (numbers / np.ptp(numbers, axis=1, keepdims=True)).astype(np.float32)
    free, labels, label = np.arange(numbers.shape[1]), np.empty(numbers.shape[1], np.int64), 0

    def distances(number: np.ndarray, code: np.ndarray) -> np.ndarray:
        return np.abs(numbers - number[:, None]).sum(axis=0) + (codes != code[:, None]).sum(axis=0, dtype=np.uint8)

    while len(free) >= 2 * k:
        if label % 2 == 0:
            gaps = distances(
                numbers.mean(axis=1), np.array([np.bincount(each).argmax() for each in codes], codes.dtype)
            )
        seed = gaps.argmax()
        gaps = distances(numbers[:, seed], codes[:, seed])
        stays = np.ones(len(free), bool)
        stays[np.argpartition(gaps, k - 1)[:k]] = False
        labels[free[~stays]], label = label, label + 1
        free, gaps, numbers, codes = (each.compress(stays, axis=-1) for each in (free, gaps, numbers, codes))
    labels[free] = label
    return labels


def main(source: str, output: str, k: str, numeric: str, nominal: str) -> None:
    frame, numbers, categories = pl.read_csv(source), numeric.split(","), nominal.split(",")
    codes = frame.select(pl.col(categories).rank("dense").fill_null(0).cast(pl.Int16))
    labels = pl.Series(gower_mdav(*(each.to_numpy().T.copy() for each in (frame[numbers], codes)), int(k)))
    modes = pl.col(categories).mode().sort().first().over(labels)
    frame.with_columns(pl.col(numbers).mean().over(labels), modes).write_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
