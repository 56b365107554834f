"""The options of `inspect`."""

from incrowd.core.column_rules import ColumnRules
from incrowd.core.options import option
from incrowd.core.settings_file import PACKAGES
from incrowd.core.value_types import PATH, Location, ValueType, choice
from incrowd.io.options import Dates, Reading

_RULES = ValueType(str | list[str] | dict[str, str], "columns, each with any rule", metavar="COL[=RULE]", is_list=True)


class InspectOptions(Dates, Reading):
    output: Location | None = option(PATH.shown_as("FILE.toml"), "Write the draft here.")
    hierarchies: Location | None = option(
        PATH.shown_as("FOLDER"), "Write each quasi-identifier's built hierarchy here, for editing. They are PRIVATE."
    )
    hierarchy: ColumnRules | None = option(
        _RULES, "With --hierarchies: write only these columns, each as built or by a rule such as 5,10,20."
    )
    shape: str | None = option(choice(*PACKAGES), "Guessed if not given.")
