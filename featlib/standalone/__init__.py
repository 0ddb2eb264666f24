"""Steps and solvers that exported scripts copy. They import nothing else of featlib."""
