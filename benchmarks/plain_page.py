"""The usual Streamlit page, as the browser benchmark's yardstick: on each click it refits a
scikit-learn pipeline with 5-fold cross-validation, and draws every point."""

import os

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from benchmarks.workload import fit_pipeline

st.set_page_config(layout="wide")
st.title("Plain page")
table = st.cache_resource(pd.read_parquet)(os.environ["PLAIN_TABLE"])
inputs = table.drop(columns="y")
numbers = list(inputs.select_dtypes("number"))

curved = st.sidebar.selectbox("Edit feature", numbers)
degree = st.sidebar.number_input("Degree", 1, 20, key=curved)
columns = make_column_transformer(
    (PolynomialFeatures(degree, include_bias=False), [curved]),
    (OneHotEncoder(drop="first", sparse_output=False), list(inputs.columns.drop(numbers))),
    ("passthrough", [name for name in numbers if name != curved]),
)
pipeline = make_pipeline(columns, LinearRegression())
scores = fit_pipeline(pipeline, table)
for place, name, score in zip(st.columns(3), ["RMSE", "MAE", "R²"], scores[3:], strict=True):
    place.metric(name, f"{score:.10f}")

x, y = np.meshgrid(*(np.linspace(table[n].min(), table[n].max(), 30) for n in numbers[:2]))
grid = table.iloc[[0] * x.size].assign(**{numbers[0]: x.ravel(), numbers[1]: y.ravel()})
surface = go.Surface(x=x, y=y, z=pipeline.predict(grid).reshape(x.shape), showscale=False)
points = go.Scatter3d(
    x=table[numbers[0]], y=table[numbers[1]], z=table["y"], mode="markers", marker_size=2
)
st.plotly_chart(go.Figure([surface, points]))
