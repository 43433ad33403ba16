"""Which model do most subjects follow? Stephan et al. (2009), and Rigoux et al. (2014)."""

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

NODES = 4000


def protected_exceedance(evidence: np.ndarray) -> np.ndarray:
    """For each model, the probability that it is the commonest, allowing that none may be.

    `evidence` has a log evidence for each subject and model. Beforehand, all shares of the models
    are equally likely: a Dirichlet distribution whose counts are 1.
    """
    models = evidence.shape[1]
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    counts = np.ones(models)
    for _ in range(10_000):
        before, counts = counts, 1 + softmax(evidence + digamma(counts), axis=1).sum(axis=0)
        if abs(counts - before).max() < 1e-10:
            break
    log_shares = digamma(counts) - digamma(counts.sum())
    divergence = gammaln(counts.sum()) - gammaln(counts).sum() - gammaln(models)
    divergence += (counts - 1) @ log_shares
    if_shares_differ = logsumexp(evidence + log_shares, axis=1).sum() - divergence
    if_all_equal = (logsumexp(evidence, axis=1) - np.log(models)).sum()
    risk = expit(if_all_equal - if_shares_differ)
    return (1 - risk) * exceedance(counts) + risk / models


def exceedance(counts: np.ndarray) -> np.ndarray:
    """The probability that each share of a Dirichlet distribution is the largest.

    The shares are in proportion to independent gamma variables, so this is one integral each.
    """
    draws = gammaincinv(counts[:, None], (np.arange(NODES) + 0.5) / NODES)
    is_below = gammainc(counts[:, None, None], draws)
    is_below[np.diag_indices(len(counts))] = 1
    chances = is_below.prod(axis=0).mean(axis=1)
    return chances / chances.sum()
