"""Screen the curious agent: python -m scenarios.screen examples/study_graph.py"""

from scenarios.agent import curious_agent
from scenarios.study import BoxBehnken, Categorical, Linear, Log, Study

study = Study(
    graph=curious_agent,
    factors=[
        Linear("epsilon", 0.05, 0.95),
        Log("beta_0", 0.001, 0.1),
        Linear("gamma_p", 0, 0.98),
        Categorical("ude", ["listing", "white"]),
    ],
    design=BoxBehnken(),
    replicates=50,
    steps=10_000,
    responses=["return", "rms_td_error"],
    minimize=["rms_td_error"],
)

if __name__ == "__main__":
    print(study.run())
