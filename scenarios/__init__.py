"""Commands and studies. `python -m scenarios` lists the commands."""
