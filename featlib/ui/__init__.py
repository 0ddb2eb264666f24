"""The only Streamlit code outside pages/."""
