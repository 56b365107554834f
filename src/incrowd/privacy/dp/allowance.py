"""From the options to a budget, the part of it that one mechanism gets, and the public account of what was spent."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from incrowd.core.errors import SettingsError
from incrowd.privacy.dp.budget import Budget
from incrowd.privacy.dp.options import PrivacyBudget, as_text

_FOR_THE_COUNT = Fraction(1, 50)
_ROOT_OF_IT = Fraction(3, 20)  # Rounded up.


class NoisyRefusalError(SettingsError):
    """It rests on a noisy answer, so whoever reads it has spent `epsilon`."""

    epsilon = "0"


@dataclass(frozen=True)
class Allowance:
    budget: Budget
    share: Fraction
    delta_share: Fraction = Fraction(0)
    cases: int = 0  # Stated or noisy. It is known only where delta is in use.
    # For work on noisy answers. It is never privacy noise.
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng())

    def percent(self, percent: int) -> Fraction:
        return self.share * percent / 100

    def without(self, spent: Fraction) -> Self:
        return replace(self, share=self.share - spent)


def whole_allowance(options: PrivacyBudget, cases: int, delta_uses: int, gaussian: bool, notes: list[str]) -> Allowance:
    """All of a new budget. `cases` is their private number, and `delta_uses` queries get equal shares of delta."""
    epsilon, delta = options.totals()
    if delta and not delta_uses:
        notes.append("--delta was not needed: the guarantee holds with a delta of 0.")
    budget = Budget(epsilon, delta if delta_uses else Fraction(0), cases_each=options.max_cases or 1, gaussian=gaussian)
    count = _checked_count(budget, cases, options.stated_cases) if budget.delta else 0
    return Allowance(budget, budget.left, Fraction(1, delta_uses) if delta_uses else Fraction(0), count)


def public_settings(options: PrivacyBudget, budget: Budget) -> dict[str, Any]:
    """The parameters of the model. Where the budget went depends on noisy answers alone."""
    amounts = {"epsilon": as_text(budget.epsilon), "delta": as_text(budget.delta)}
    unit = {"unit": "case"} if options.person is None else {"unit": "person", "max_cases": options.max_cases}
    return amounts | unit | {"noise": budget.noise, "spending": tuple(vars(each) for each in budget.spending)}


def _checked_count(budget: Budget, cases: int, count: int | None) -> int:
    if count is None:
        noisy = int(budget.counts("the number of cases", _FOR_THE_COUNT, np.array([cases]))[0])
        count = max(noisy, round(budget.deviation(_FOR_THE_COUNT)), 1)  # A log that the noise hides may be as large.
    if budget.delta * count >= 1:
        refusal = NoisyRefusalError(
            f"`delta` is one over the number of cases (about {count:,}) or more, so it would allow a case to be "
            f"published as it is. Give at most 1e-{len(str(count)) + 1}."
        )
        # Gaussian shares are of rho, and epsilon goes with its root.
        refusal.epsilon = as_text(budget.epsilon * (_ROOT_OF_IT if budget.is_gaussian else _FOR_THE_COUNT))
        raise refusal
    return count
