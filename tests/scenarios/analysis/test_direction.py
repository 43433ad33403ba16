import pytest

from scenarios.analysis.direction import less_is_better

NAMES = {
    True: "loss val_loss metrics.valLoss summary/eval/regret rms_td_error reward_prediction_error "
    "Error(%) RMSE steps_to_goal mean_fit_time rank_test_score -return neg_reward",
    False: "return mean_reward Yield mean_test_score mean_test_neg_log_loss -loss error_reduction",
    None: "value values_0 y gloss terror weight_loss std_test_score loss_aversion survival_time",
}


@pytest.mark.parametrize("expected", NAMES)
def test_a_name_tells_the_direction_only_if_it_is_plain(expected):
    assert [name for name in NAMES[expected].split() if less_is_better(name) is not expected] == []
