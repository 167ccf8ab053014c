"""Minimization of a convex loss of linear predictors, with an elastic-net penalty.

A model implements `objective.Loss` and calls `newton.minimize`. Import from the modules, because a kernel recompiles
when any module in its import closure changes.

The data's rows are on the last axis of every array, which suits SIMD. The design matrix is `[term, row]`, the
parameters are `[output, term]`, and the linear predictors `parameters @ design` are `[output, row]`.
"""
