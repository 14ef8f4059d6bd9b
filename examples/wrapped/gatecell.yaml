profiles:
  mcp:
    image: gatecell/python
    packages: {pip: [mcp-server-time==2026.10.19, mcp-server-git==2026.10.19]}
    warm: 1

wrapped:
  time:
    command: [mcp-server-time, --local-timezone, UTC]
    warm: 1
  git:
    # No --repository: a cell holds the run's workspace and nothing else, so there is nothing to
    # keep the server from, and it can start before the files arrive.
    command: [mcp-server-git]
    env: {GIT_AUTHOR_NAME: Agent, GIT_AUTHOR_EMAIL: agent@example.com,
          GIT_COMMITTER_NAME: Agent, GIT_COMMITTER_EMAIL: agent@example.com}
    warm: 1

tools:
  current_time: {wrapped: time/get_current_time, tier: read, polling: true}
  convert_time: {wrapped: time/convert_time, tier: read}

  git_status: {wrapped: git/git_status, tier: read, workspace: read}
  git_log:    {wrapped: git/git_log, tier: read, workspace: read}
  git_add:    {wrapped: git/git_add, tier: write, workspace: write}
  git_commit: {wrapped: git/git_commit, tier: write, workspace: write}

  run_shell: {builtin: run_shell, tier: write}

callers:
  agent:
    tools: [current_time, convert_time, git_status, git_log, git_add, git_commit, run_shell]
