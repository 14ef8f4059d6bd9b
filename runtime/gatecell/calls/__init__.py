"""The life of a call, approvals and runs: the one place that joins the parts.

Front doors use `Runtime` for what callers ask and `Oversight` for what people do. Each change to a
call's state is one function of a store transaction (`admission`, `approval`, `ending`), which
decides, charges and audits together. The `Conductor` takes calls through those steps and the cell.
"""
