"""The one door to noise: it adds up what is spent, exactly, and refuses to spend more than there is.

Mechanisms spend *shares* of the whole. With Laplace noise a share is one of epsilon, and sensitivity is in the L1 norm.
With Gaussian noise it is one of rho, in zero-concentrated privacy, and sensitivity is in the L2 norm. Either way shares
add up, also when each is chosen in the light of earlier answers.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from incrowd.arrays import Flags, Integers
from incrowd.errors import BudgetError
from incrowd.noise import samplers
from incrowd.noise.accounting import gaussian_margin, laplace_margin, largest_rho


@dataclass(frozen=True)
class Spending:
    purpose: str
    share: float  # Of the whole budget.
    delta: float  # What its thresholds used.


class Budget:
    def __init__(self, epsilon: Fraction, delta: Fraction, *, cases_each: int = 1, gaussian: bool = False) -> None:
        """Sensitivities are given for one case. Here they are widened to the `cases_each` that a person may have."""
        self.epsilon, self.delta, self.cases_each = epsilon, delta, cases_each
        self.is_gaussian = gaussian
        self.norm = 2 if gaussian else 1
        self.left = self.delta_left = Fraction(1)
        # Half of delta turns rho into epsilon, and the other half is for thresholds.
        self._for_thresholds = delta / 2 if gaussian else delta
        self._whole = largest_rho(epsilon, delta / 2) if gaussian else epsilon
        self._spent: dict[str, tuple[Fraction, Fraction]] = {}

    @property
    def spending(self) -> tuple[Spending, ...]:
        return tuple(Spending(purpose, float(share), float(delta)) for purpose, (share, delta) in self._spent.items())

    def deviation(self, share: Fraction, sensitivity: int = 1) -> float:
        """About the standard deviation of the noise that this share would give. It costs nothing."""
        width = self._width(share, sensitivity)
        return math.sqrt(width) if self.is_gaussian else math.sqrt(2) * float(width)

    def counts(self, purpose: str, share: Fraction, values: Integers, sensitivity: int = 1) -> Integers:
        """Noisy values. Their shape must be public, and one case may move them by `sensitivity` at most."""
        self._spend(purpose, share, Fraction(0))
        return self._noisy(values, self._width(share, sensitivity))

    def select(
        self,
        purpose: str,
        share: Fraction,
        delta_share: Fraction,
        values: Integers,
        sensitivity: int = 1,
        most_keys: int = 1,
    ) -> tuple[Flags, Integers]:
        """For the counts of keys that are not public: which may be released, and the noisy counts of those.

        One case may touch `most_keys` keys. A key that others have too is covered by the noise. One that only this
        case has counts at most `sensitivity`, and the threshold lets any of those through with a chance of delta.
        """
        if not delta_share * self._for_thresholds > 0:
            raise BudgetError(f"There is no delta for {purpose}.")
        self._spend(purpose, share, delta_share)
        width = self._width(share, sensitivity)
        chance = delta_share * self._for_thresholds / (most_keys * self.cases_each)
        margin = (gaussian_margin if self.is_gaussian else laplace_margin)(width, chance)
        noisy = self._noisy(values, width)
        passes = noisy >= sensitivity * self.cases_each + margin
        return passes, noisy[passes]

    def withdraw(self, purpose: str, share: Fraction, delta_share: Fraction) -> tuple[Fraction, Fraction]:
        """The epsilon and delta for a mechanism that has its own accountant."""
        if self.is_gaussian:
            raise BudgetError("Shares of rho are no shares of epsilon.")
        self._spend(purpose, share, delta_share)
        return share * self.epsilon, delta_share * self.delta

    def _width(self, share: Fraction, sensitivity: int) -> Fraction:
        """Laplace's scale, or the Gaussian variance."""
        reach = sensitivity * self.cases_each
        return reach**2 / (2 * share * self._whole) if self.is_gaussian else reach / (share * self._whole)

    def _noisy(self, values: Integers, width: Fraction) -> Integers:
        noise = (samplers.gaussian if self.is_gaussian else samplers.laplace)(width, values.size)
        return values.astype(np.int64, casting="safe") + noise.reshape(values.shape)

    def _spend(self, purpose: str, share: Fraction, delta_share: Fraction) -> None:
        if not (isinstance(share, Fraction) and isinstance(delta_share, Fraction)):
            raise TypeError("Shares are exact fractions.")
        if not (0 < share <= self.left and 0 <= delta_share <= self.delta_left):
            raise BudgetError(f"The budget has too little left for {purpose}.")
        self.left -= share
        self.delta_left -= delta_share
        before = self._spent.get(purpose, (Fraction(0), Fraction(0)))
        self._spent[purpose] = before[0] + share, before[1] + delta_share * self._for_thresholds
