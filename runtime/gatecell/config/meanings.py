"""What an editor shows for a key whose field has no docstring, by model and field."""

_METERS = {
    "steps": "Calls that the gate lets through or puts before a person.",
    "time": "The time for which tools run.",
    "cost": "Tools' prices, and the costs that the caller reports.",
}
_REFUSALS = {"refusals": "Calls that were refused or denied."}
_GLOBS = {
    "allow": "Globs of the paths that are allowed.",
    "deny": "Globs of the paths that are refused, even if `allow` has them.",
}

MEANINGS = {
    "Config": {
        "server": "Where the server listens, and how it stops.",
        "store": "A database and a bucket in place of the state folder.",
        "kubernetes": "Runs cells as pods. Write `{}` for the defaults.",
        "telemetry": "Logs and metrics.",
        "capacity": "How much work one server takes on.",
        "profiles": "Images with their limits, by name.",
        "secrets": "Credentials that the broker adds to requests, by name. No cell holds one.",
        "egress": "How the broker reaches the outside, for all tools.",
        "wrapped": "Third-party MCP servers that run in cells, by name.",
        "tools": "What can be called, by the name that a model sees.",
        "callers": "The tools, rates and budgets of each agent, by the name on its key.",
        "workspaces": "How much a run may keep, and for how long.",
        "approvals": "Calls that wait for a person.",
        "approvers": "What each approver oversees. Once this is here, others oversee nothing.",
        "taint": "Runs that have read untrusted output.",
        "audit": "Retention and checkpoints of the audit log.",
    },
    "AccessKey": {"id": "Where the access key's id is.", "secret": "Where its secret is."},
    "Approvals": {
        "timeout": "After this long, silence is a denial.",
        "webhook": "Told of each call that begins to wait.",
    },
    "Approver": {"callers": "Only these callers' calls.", "tools": "Only calls of these tools."},
    "Audit": {"checkpoint_every": "How often the end of the chain is signed."},
    "Baked": {"apt": "Debian packages.", "pip": "Python packages.", "npm": "Node packages."},
    "Basic": {
        "user": "The user, if the secret is the password.",
        "password": "The password, if the secret is the user.",
    },
    "Blobs": {"bucket": "The bucket's name.", "region": "The bucket's region."},
    "Budget": _METERS
    | _REFUSALS
    | {
        "retries": "Failures of one tool since its last success.",
        "repeats": "Identical calls in a row with the same result.",
    },
    "Caller": {
        "tools": "The tools that it may see and call.",
        "rate": "For all its calls, refused ones included.",
        "subject_rate": "For the calls made for one end user.",
        "budget": "What one run may use.",
        "ceiling": "The most that renewals can give one run.",
        "hourly": "What all its calls together may use in an hour.",
        "paths": "Which files its tools may see and change.",
    },
    "Ceiling": _METERS | _REFUSALS,
    "EgressLimits": {"upload": "Sent by one call.", "download": "Received by one call."},
    "EgressRule": {
        "allow": "Methods and a URL, like `GET https://api.example.com/v1/tickets/{id}`.",
        "secret": "The entry of `secrets:` that the broker adds.",
    },
    "EgressSettings": {"proxy": "An HTTP proxy through which public addresses are reached."},
    "Hourly": _METERS,
    "Kubernetes": {
        "pull_secrets": "Secrets in the cells' namespace with which nodes pull images.",
        "node_selector": "Labels of the nodes on which cells may run.",
        "probe_port": "The port that pods dial to test the NetworkPolicy.",
    },
    "Limits": {
        "cpus": "CPUs; a fraction is allowed.",
        "memory": "Memory, files included.",
        "pids": "Processes and threads.",
        "disk": "Files.",
        "timeout": "Wall-clock time from the tool's start.",
    },
    "OAuth2": {
        "token_url": "The issuer's token endpoint.",
        "client_id": "The id by which the issuer knows this client.",
        "client_secret": "Where the client's secret is.",
        "audience": "Sent with each request for a token, for issuers that want one.",
    },
    "Output": {
        "on_injection": "What becomes of output that seems to give the model instructions.",
        "result_schema": "A JSON Schema that the tool's output must meet.",
        "model_limit": "How much of the output a model sees.",
    },
    "Packages": {"npm": "An npm registry."},
    "PathSet": _GLOBS,
    "PathValidator": _GLOBS,
    "Paths": {"read": "What its tools may see.", "write": "What its tools may change."},
    "Profile": {
        "image": "The image of its cells, like gatecell/python.",
        "warm": "Cells that are kept ready.",
        "preload": "Python modules that are imported before the call arrives.",
        "limits": "The caps on one cell.",
    },
    "Rule": {"then": "Whether a call that meets the condition is refused or waits for a person."},
    "Secret": {
        "oauth2": "Gets short-lived tokens from an issuer.",
        "basic": "Sends the secret by HTTP Basic authentication.",
        "header": "Sends the secret in this header, like X-Api-Key.",
    },
    "Server": {
        "listen": "The gRPC address, as HOST:PORT or unix:PATH.",
        "tls": "Needed for an address that other machines can reach.",
        "tls_ends_upstream": "Says that a proxy in front ends TLS.",
    },
    "ShellValidator": {"otherwise": "What becomes of a command that is not on the list."},
    "Source": {"env": "The name of an environment variable.", "file": "A file's path."},
    "SqlValidator": {
        "dialect": "The database's dialect.",
        "statements": "The kinds of statement that are allowed.",
        "max_rows": "A query's LIMIT is added, or lowered to this.",
    },
    "Tls": {"cert": "A PEM certificate chain.", "key": "Its key, as unencrypted PEM."},
    "TokenRequest": {
        "audience": "The service that the token is for.",
        "scopes": "What the token allows. Each may hold an {argument}.",
    },
    "Tool": {
        "description": "What the model is told.",
        "tier": "`read` and `write` run at once; `consequential` waits for a person.",
        "builtin": "A tool that ships with gatecell.",
        "command": "An argv, in which {name} stands for an argument. No shell sees it.",
        "python": "A function, as file.py:function. It runs in the cell.",
        "parameters": "A JSON Schema of the arguments. Undeclared ones are refused.",
        "validators": "A check for each argument that is a path, a query, a URL or a command.",
        "rules": "Conditions under which a call is refused, or a person is asked.",
        "egress_limits": "The caps on one call's traffic.",
        "token": "Gives each call a GATECELL_TOKEN.",
        "output": "How the output is checked, and how much of it a model sees.",
        "rate": "For the calls of this tool, by all callers together.",
        "price": "What a call adds to the cost in its budgets.",
    },
    "UpstreamProxy": {"url": "Like http://proxy.example.com:3128."},
    "UrlValidator": {"schemes": "The allowed schemes.", "paths": "Patterns of the allowed paths."},
    "Validator": {
        "path": "The argument is a path in the workspace.",
        "sql": "The argument is an SQL statement.",
        "url": "The argument is a URL.",
        "shell": "The argument is a shell command.",
    },
    "Webhook": {"url": "Where each notification is posted."},
}
