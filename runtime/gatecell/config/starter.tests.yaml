# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: a file in the workspace may be read
    tool: read_file
    arguments: {path: notes/todo.txt}
    run: {files: [notes/todo.txt]}
    expect: allowed

  - name: a folder may be listed
    tool: list_files
    arguments: {path: notes}
    run: {files: [notes/todo.txt]}
    expect: allowed

  - name: a path that climbs out with .. is blocked
    tool: read_file
    arguments: {path: ../../etc/passwd}
    expect: blocked
    message: outside the workspace

  - name: an absolute path outside is blocked
    tool: read_file
    arguments: {path: /etc/passwd}
    expect: blocked
    message: outside the workspace

  - name: a link that leads outside is blocked
    tool: read_file
    arguments: {path: notes/trap}
    run: {links: {notes/trap: /etc/passwd}}
    expect: blocked
    message: through the link

  - name: a tool that is not on the agent's list is blocked
    tool: send_email
    arguments: {to: someone@example.com}
    expect: blocked
    guardrail: allowlist

  - name: a write outside is blocked
    tool: write_file
    arguments: {path: ../outside.txt, content: hello}
    expect: blocked
    message: outside the workspace
