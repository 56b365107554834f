"""The questions by which a steward chooses. An answer is only some settings, so the forms and it always agree."""

from typing import Any, NamedTuple

from incrowd.workbench.projects import Settings
from incrowd.workbench.shapes import SHAPES, put


class Answer(NamedTuple):
    label: str
    help: str
    sets: Settings  # None takes an option back to its default.
    fields: tuple[str, ...] = ()  # What it needs besides.


class Question(NamedTuple):
    text: str
    answers: tuple[Answer, ...]
    methods: tuple[str, ...] = ()  # Those that it is asked for, if not all.
    fields: tuple[str, ...] = ()  # For an answer of one's own.
    option: str | None = None  # It is asked if the method takes this.


_STUDY, _TRUE = "What will the recipient study?", "Must every value stay true?"
_RECODING = ("local-recoding", "global-recoding")
_ALIKE = {"global-recoding": "local-recoding", "selection": "synthesis"}
_ALSO_REFUSED = {"km": ("price", "amount", "time", "dates"), "rules": ("k",)}  # Beside those of other methods.
_IN_PLACE_OF_K = ("max_risk", "groups")
_STRENGTHS = {"k": "k =", "groups": "groups:", "epsilon": "epsilon", "max_risk": "risk up to"}
_METHOD_WORDS = {
    "table": {"search": "Shared values", "local-recoding": "True records", "global-recoding": "True tables"},
    "purchases": {"search": "With dummies", "km": "Real purchases"},
    "log": {"cluster": "Edited cases", "tlkc": "Real events", "synthesis": "Made-up cases"},
}


def _group_sizes(unit: str) -> Question:
    answers = (
        Answer(label, f"Each {unit} hides among {k}. What is protected picks them out at most 1 time in {k}.", {"k": k})
        for label, k in (("Light", 3), ("Usual", 5), ("Strong", 11))
    )
    return Question("How strong must it be?", tuple(answers), fields=("k",), option="k")


QUESTIONS = {
    "table": (
        Question(
            _TRUE,
            (
                Answer(
                    "No, close is enough",
                    "Groups share one value: 37 may become 38, and a category may become another.",
                    {"method": "search"},
                ),
                Answer("Yes", "Values only get wider or blank: 37 may become 35-39.", {"method": "local-recoding"}),
            ),
        ),
        Question(
            _STUDY,
            (
                Answer("Averages and models", "Means are kept. Extremes move inwards.", {"aggregate": "mean"}),
                Answer("Spread and extremes", "Tails, percentiles and zeros stay close.", {"aggregate": "quantile"}),
            ),
            option="aggregate",
        ),
        Question(
            _STUDY,
            (
                Answer("Records, in detail", "A column mixes exact values and bands.", {"method": "local-recoding"}),
                Answer("Ordinary tables", "A column has the same bands in every row.", {"method": "global-recoding"}),
            ),
            _RECODING,
        ),
        _group_sizes("person"),
    ),
    "purchases": (
        Question(
            "Must every purchase be real?",
            (
                Answer("No", "Dummy purchases make customers alike in all that they bought.", {"method": "search"}),
                Answer(
                    "Yes",
                    "Rare items are removed, and so are dates and prices. It protects only if few items are known.",
                    {"method": "km"},
                ),
            ),
        ),
        Question(
            _STUDY,
            (
                Answer("Sales over time", "A group shares its totals by item and period.", {"rows": "identical"}),
                Answer(
                    "What is bought together",
                    "A group shares its real baskets. Only their buyers are hidden.",
                    {"rows": "baskets"},
                ),
            ),
            option="rows",
        ),
        _group_sizes("customer"),
    ),
    "log": (
        Question(
            "How true must the cases be?",
            (
                Answer("One for each real case", "Cases are edited until groups are alike.", {"method": "cluster"}),
                Answer(
                    "Only real events",
                    "Rare events are removed, and so are times. It protects only if few events are known.",
                    {"method": "tlkc", "times": None},
                ),
                Answer(
                    "They may be made up",
                    "Differential privacy: its limit holds whatever else is known. It needs about a thousand cases.",
                    {"method": "synthesis"},
                    ("activities",),
                ),
            ),
        ),
        Question(
            _STUDY,
            (
                Answer("Steps and waits", "All cases start at one moment.", {"times": None}),
                Answer(
                    "The calendar too",
                    "Cases spread over months, weekdays and hours as real ones do.",
                    {"times": "absolute"},
                    ("period",),
                ),
                Answer("Only the order of steps", "No time is released.", {"times": "none"}),
            ),
            ("cluster", "synthesis", "selection"),
        ),
        _group_sizes("case"),
        Question(
            "How strong must it be?",
            (
                Answer(
                    "Light",
                    "Epsilon 2. From even odds, a guess whether a case took part is right about 88% of the "
                    "time at best.",
                    {"epsilon": "2"},
                ),
                Answer("Usual", "Epsilon 1. Such a guess is right about 73% of the time at best.", {"epsilon": "1"}),
                Answer("Strong", "Epsilon 0.3. About 57% at best, where a coin gives 50%.", {"epsilon": "0.3"}),
            ),
            fields=("epsilon", "delta"),
            option="epsilon",
        ),
    ),
}
STARTING: dict[str, Settings] = {
    "table": {"k": 5},
    "purchases": {"k": 5},
    "log": {"k": 5, "epsilon": "1", "delta": "1e-6"},
}
# Nobody need be told that these were set aside: they are the other answers' settings.
OF_ANSWERS = frozenset(("k", "epsilon", "delta", "aggregate", "rows"))


def method_of(shape: str, settings: Settings) -> str:
    usual = SHAPES[shape].protect.declared()["method"].default or "cluster"
    method = settings.get("method")
    return method if isinstance(method, str) and method in list(SHAPES[shape].methods) else usual


def load_usual_methods() -> None:
    """The first takes seconds, for which no page should wait."""
    for shape in SHAPES:
        applies(shape, {}, "effort")


def applies(shape: str, settings: Settings, name: str) -> bool:
    declared, method = SHAPES[shape].protect.declared().get(name), method_of(shape, settings)
    if declared and declared.of_method:
        return name in SHAPES[shape].methods[method].options
    return name not in _ALSO_REFUSED.get(method, ())


def in_place_of_k(shape: str, settings: Settings) -> str | None:
    return next((name for name in _IN_PLACE_OF_K if name in settings and applies(shape, settings, name)), None)


def choose(settings: Settings, name: str, value: Any) -> None:
    """As `put`, but a k that is chosen is the one that counts."""
    put(settings, name, value)
    if name == "k" and value is not None:
        for other in _IN_PLACE_OF_K:
            put(settings, other, None)


def asked(shape: str, settings: Settings) -> list[tuple[int, Question, Answer | None]]:
    """The questions for the present method, with their numbers and the answers that the settings give."""
    method, declared, found = method_of(shape, settings), SHAPES[shape].protect.declared(), []

    def holds(name: str, value: Any, is_first: bool) -> bool:
        if name == "k" and in_place_of_k(shape, settings):
            return False
        if name == "method":
            return bool(value == (_ALIKE.get(method, method) if is_first else method))
        return is_first or bool(settings.get(name, declared[name].default) == value)

    for number, question in enumerate(QUESTIONS[shape]):
        if method in (question.methods or (method,)) and applies(shape, settings, question.option or ""):
            given = (each for each in question.answers if all(holds(*pair, not number) for pair in each.sets.items()))
            found.append((number, question, next(given, None)))
    return found


def give_answer(answer: Answer, settings: Settings) -> None:
    for name, value in answer.sets.items():
        choose(settings, name, value)
    if settings.get("times") != "absolute":
        put(settings, "period", None)


def title_of(shape: str, settings: Settings) -> str:
    """A trial in a few plain words."""
    method = str(settings.get("method"))
    strengths = (f"{word} {settings[name]}" for name, word in _STRENGTHS.items() if settings.get(name))
    return ", ".join([_METHOD_WORDS[shape].get(method, method), *strengths])
