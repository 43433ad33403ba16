"""What a column's name says about the column."""

import re
import unicodedata

from scenarios.report.spreadsheet import from_text

# What Optuna, scikit-learn, MLflow, Ray Tune, Weights & Biases, ARLBench and Design-Expert put
# before the name of a setting, and before the name of a result.
SETTING_PREFIX = r"params?[ _./]|(hp_)?config[./]|hparams?[./]|[a-z]:"
RESULT_PREFIX = r"(metrics|summary)[./]|values?_|user_attrs_|userattribute "

# The patterns below are matched against the whole of a name's `stem`.
LABEL = re.compile(
    r"|(run|trial|std)[ _]?(order|id|no\.?|number|name)?|id|index|order|#|no\.|number|unnamed: \d+"
    r"|(.*[ _./])?(seed|random_state|(job|config|sweep|experiment)_id)|rep|replicate|repetition"
    r"|config|configuration"
    r"|pt[ _]?type|center[ _]?pt|(space|build) type|failure|(note|comment|remark)s?"
)
COUNT = re.compile(
    r"(.*[./])?((n|num)_.+|(.*_)?((batch|buffer|hidden)_?size|layers|units|epochs|depth|width))"
)
HYPERPARAMETER = re.compile(
    r"(.*[_.])?(lr|learning[ _]rate|step[ _]size|gamma|discount|alpha|beta|tau|lambda|epsilon"
    r"|momentum|dropout|coeff?|decay|clip(_range)?|scale|optimizer|activation|algo(rithm)?"
    r"|(batch|buffer|hidden)_?size|layers|units|n_steps|step_reward)"
)
MEASUREMENT = re.compile(
    r"(.*[ _./])?(loss|reward|return|score|regret|acc|accuracy|error|seconds|runtime|duration"
    r"|elapsed|wall_?time|timestamp|fps|sps)s?([ _](mean|std|min|max))?"
)


def key(name: str) -> str:
    """A name in a standard form, in which case, spacing and Unicode variants do not matter."""
    return " ".join(unicodedata.normalize("NFKC", from_text(name)).casefold().split())


def stem(name: str) -> str:
    """The `key` of a name, without the prefix that a tool put before it."""
    return re.sub(f"^({SETTING_PREFIX}|{RESULT_PREFIX}|# ?(?=.))", "", key(name))
