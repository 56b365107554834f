"""Each shape's options, and the roles that its columns can be given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from incrowd.core.method import Methods
from incrowd.core.options import Option, Options
from incrowd.io.options import Reading
from incrowd.logs import options as log_options
from incrowd.purchases import options as purchase_options
from incrowd.tables import options as table_options
from incrowd.workbench.projects import Settings

KINDS = {
    "numeric": "Number",
    "ordinal": "Ordered category",
    "nominal": "Category",
    "date": "Date",
    "boolean": "Yes or no",
}
READING = (*Reading.declared(), "dates")


class Role(NamedTuple):
    options: tuple[str, ...]  # Each of them names the column.
    label: str
    help: str
    takes_several: bool = False
    is_guessed: bool = False  # Unless "" says that there is no such column.
    is_required: bool = False

    @property
    def key(self) -> str:
        return "+".join(self.options)


class Shape(NamedTuple):
    label: str
    help: str
    protect: type[Options]
    risk: type[Options]
    frontier: type[Options]
    methods: Methods
    roles: tuple[Role, ...]
    extensions: tuple[str, ...] = ("csv", "xlsx", "parquet", "sav", "dta")

    @property
    def role_options(self) -> list[str]:
        return list(dict.fromkeys(name for role in self.roles for name in role.options))

    @property
    def options(self) -> dict[str, Option]:
        """What a project may hold. A file among the options of `risk` is one that it would write."""
        of_risk = {name: each for name, each in self.risk.declared().items() if name != "scores"}
        of_sweep = {name: each for name, each in self.frontier.declared().items() if not name.startswith("max_")}
        every = {**self.protect.declared(), **of_risk, **of_sweep, **self.protect.declared()}
        return {name: each for name, each in every.items() if each.in_settings}

    def own_options(self, group: type[Options]) -> list[str]:
        return [name for name in group.declared() if name in self.options and name not in self.protect.declared()]

    def role_of(self, column: str, settings: Settings) -> Role | None:
        held = (role for role in self.roles if all(column in names_in(settings.get(name)) for name in role.options))
        return max(held, key=lambda role: len(role.options), default=None)

    def give_role(self, column: str, key: str, settings: Settings) -> None:
        """A role for one column is taken from the column that had it."""
        chosen = next((role for role in self.roles if role.key == key), None)
        plain = {role.options[0]: role for role in self.roles if len(role.options) == 1}
        for name, role in plain.items():
            before = names_in(settings.get(name))
            after = [each for each in before if each != column]
            if chosen and name in chosen.options:
                after = [*after, column] if role.takes_several else [column]
            if after != before:
                put(settings, name, (after if role.takes_several else after[0]) if after else None)

    def holder_of(self, role: Role, settings: Settings) -> str | None:
        """The column that has a role which only one can have."""
        first = next(each for each in self.roles if each.options == role.options[:1])
        return None if first.takes_several else next(iter(names_in(settings.get(role.options[0]))), None)

    def suggest(self, roles: Mapping[str, Any], settings: Settings) -> None:
        for name in self.role_options:
            put(settings, name, roles.get(name))


def names_in(value: Any) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list | dict) else [str(value)] if value else []


def put(settings: Settings, name: str, value: Any) -> None:
    if value is None:
        settings.pop(name, None)
    else:
        settings[name] = value


def set_rule(settings: Settings, name: str, column: str, rule: Any) -> None:
    """In an option that is by column. None removes the column. Of the kinds, only an order has a rule."""
    if name in KINDS and name != "ordinal":
        others = [each for each in names_in(settings.get(name)) if each != column]
        put(settings, name, (others if rule is None else [*others, column]) or None)
    else:
        rules = dict(settings.get(name) or {})
        put(rules, column, rule)
        put(settings, name, rules or None)


_PERSON = "Says whose {0} this is, where one person has several. It is not released."
_SENSITIVE = "Released as it is. By default no whole group shares a value, unless nine in ten of all have it."
SHAPES = {
    "table": Shape(
        "A table",
        "Rows about people: patients, respondents, admissions.",
        table_options.ProtectOptions,
        table_options.RiskOptions,
        table_options.FrontierOptions,
        table_options.METHODS,
        (
            Role(("quasi",), "Could be known", "A quasi-identifier, such as age or postcode. It is protected.", True),
            Role(("sensitive",), "Sensitive", _SENSITIVE, True),
            Role(("keep",), "Release unchanged", "Outside the guarantee. Only for what nobody else could know.", True),
            Role(("strata",), "Known, keep exact", "A stratum, such as region. No group crosses it.", True),
            Role(("person",), "Person", _PERSON.format("row")),
            Role(("person", "pseudonym"), "Person, as a pseudonym", "The person's rows stay linked. It costs more."),
            Role(("household",), "Household", "Its rows stay linked, under a new number."),
            Role(("pseudonym",), "Other id, as a pseudonym", "Replaced by a code that a secret key gives.", True),
            Role(("shift_dates",), "Date to shift", "All of a person's dates move by one secret number of days.", True),
            Role(("weights",), "Sampling weight", "How many people the row stands for."),
        ),
    ),
    "purchases": Shape(
        "Purchases",
        "Who bought which item: sales, loans, prescriptions.",
        purchase_options.ProtectOptions,
        purchase_options.RiskOptions,
        purchase_options.FrontierOptions,
        purchase_options.METHODS,
        (
            Role(("customer",), "Customer", "Who bought. It is replaced by a new number.", is_required=True),
            Role(("item",), "Item", "What was bought. This is what is protected.", is_required=True),
            Role(("time",), "Date", "When it was bought.", is_guessed=True),
            Role(("quantity",), "Quantity", "How many. Without it, a return counts as a purchase.", is_guessed=True),
            Role(("price",), "Price of one", "The price of a single item.", is_guessed=True),
            Role(("amount",), "Amount", "What the whole row cost.", is_guessed=True),
            Role(
                ("invoice",), "Invoice", "What was bought together. It is used where baskets are kept.", is_guessed=True
            ),
        ),
    ),
    "log": Shape(
        "An event log",
        "Cases that go through steps: visits, claims, orders.",
        log_options.ProtectOptions,
        log_options.RiskOptions,
        log_options.FrontierOptions,
        log_options.METHODS,
        (
            Role(
                ("case",), "Case", "What the event belongs to. It is replaced by a new number.", True, is_required=True
            ),
            Role(("activity",), "Activity", "What happened.", True, is_required=True),
            Role(("time",), "Time", "When it happened. A date and a clock may be two columns.", True, is_guessed=True),
            Role(("start",), "Start time", "When it began, if that has a column.", True, is_guessed=True),
            Role(("order",), "Order", "Numbers that order events of one time. It is not released.", is_guessed=True),
            Role(("person",), "Person", _PERSON.format("case")),
            Role(("quasi",), "Could be known", "An attribute, such as age, that a group of cases will share.", True),
            Role(("sensitive",), "Sensitive", _SENSITIVE, True),
        ),
        ("xes", "csv", "xlsx", "parquet"),
    ),
}
