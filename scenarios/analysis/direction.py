"""Whether more or less of a response is better, where its name makes that plain."""

import re

_LESS = re.compile(
    r"loss(es)?|errors?|err|regret|r?mse|rmsve|msve|mae|mape|nll|perplexity|cost|latency|runtime"
    r"|(wall|fit|score|run|cpu|train|training) time|(steps|time) to \w+|rank (test|train) .*"
)
_MORE = re.compile(
    r"rewards?|returns?|score|accuracy|acc|auc|f1|r2|precision|recall|yield|fitness|success(es)?"
    r"|coverage|throughput|reduction|improvement"
)
_UNCLEAR = re.compile(r"\b(std|sd|var|variance|weight loss|inverse|aversion)\b")
_NEGATED = re.compile(r"\b(neg|negative|minus)\b")


def less_is_better(name: str) -> bool | None:
    """True for `val_loss`, False for `mean_reward` and `neg_log_loss`, and None for `value`.

    The last word that tells decides, so `reward_prediction_error` is an error.
    """
    words = " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    found = [
        (match.end(), is_less)
        for is_less, pattern in ((True, _LESS), (False, _MORE))
        for match in re.finditer(rf"\b({pattern.pattern})\b", words)
    ]
    if not found or _UNCLEAR.search(words):
        return None
    return max(found)[1] != bool(name.lstrip("' ").startswith("-") or _NEGATED.search(words))
