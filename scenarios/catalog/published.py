"""Figures from Ady and Pilarski, "Parameter Screening for Curious Reinforcement Learner Motivated
by Unexpected Error"."""

from scenarios.report.screening import Published

# Eqs. 16-20. The paper gives no value to the three factors that its reduced model drops.
BEST_SETTINGS = {"epsilon": 0.99, "beta_0": 0.01, "alpha_p": 1, "alpha_c": 1, "gamma_p": 0.98}

# In units where the design's cube is at ±1, which is not the coding of Table 1.
TABLE_B1 = Published(
    source="Table B1 of Ady and Pilarski",
    response="return",
    residual_ms=6808.682,
    coefficients={
        "Intercept": 131.0435,
        "epsilon": 10.9775,
        "epsilon^2": 2.5387,
        "beta_0": -11.9960,
        "beta_0^2": 2.7130,
        "alpha_p": 1.6765,
        "alpha_p^2": 2.3495,
        "alpha_c": 7.2528,
        "alpha_c^2": 0.4019,
        "gamma_p": 15.4490,
        "gamma_p^2": 1.6844,
        "gamma_c": 1.6176,
        "gamma_c^2": -0.4637,
        "lambda_p": -0.1490,
        "lambda_p^2": -0.3507,
        "lambda_c": 0.1338,
        "lambda_c^2": -0.2737,
        "epsilon:beta_0": 4.5799,
        "epsilon:alpha_p": -2.0067,
        "epsilon:alpha_c": -1.7470,
        "epsilon:gamma_p": -5.2546,
        "epsilon:gamma_c": 0.4262,
        "epsilon:lambda_p": -0.3189,
        "epsilon:lambda_c": 0.5917,
        "beta_0:alpha_p": 0.8270,
        "beta_0:alpha_c": -1.9369,
        "beta_0:gamma_p": -2.5570,
        "beta_0:gamma_c": 0.5747,
        "beta_0:lambda_p": 1.2551,
        "beta_0:lambda_c": -0.7383,
        "alpha_p:alpha_c": -0.3103,
        "alpha_p:gamma_p": 2.9253,
        "alpha_p:gamma_c": 0.6325,
        "alpha_p:lambda_p": -0.8202,
        "alpha_p:lambda_c": 1.8236,
        "alpha_c:gamma_p": -0.5457,
        "alpha_c:gamma_c": -0.4770,
        "alpha_c:lambda_p": 0.5766,
        "alpha_c:lambda_c": -0.1642,
        "gamma_p:gamma_c": -1.3836,
        "gamma_p:lambda_p": -0.4651,
        "gamma_p:lambda_c": -0.7248,
        "gamma_c:lambda_p": -0.4053,
        "gamma_c:lambda_c": 0.8340,
        "lambda_p:lambda_c": 0.6770,
    },
)
