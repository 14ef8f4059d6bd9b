# The server in a container, with its cells beside it on the same engine. Its config is
# config/gatecell.yaml, and what `secrets:` read with `env:` is in secrets.env.
name: gatecell

services:
  server:
    image: ${GATECELL_IMAGE:-gatecell/server}
    # A missing image must not be fetched from whoever holds that name on a public registry.
    pull_policy: never
    restart: unless-stopped
    # `server.listen` then means what it means on the host: loopback, unless you add TLS.
    network_mode: host
    group_add:
      - ${DOCKER_GID:?set it to the output of stat -c %g /var/run/docker.sock}
    env_file:
      - {path: secrets.env, required: false}
    volumes:
      # The socket gives the rights of root on this machine. No cell ever sees it.
      - /var/run/docker.sock:/var/run/docker.sock
      - {type: bind, source: ./config, target: /etc/gatecell, read_only: true}
      - state:/var/lib/gatecell
    tmpfs:
      - /tmp:size=1g,mode=1777
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    # A core would hold secrets and users' data. Under a limit of 0 a crash reporter still gets it.
    ulimits: {core: 1}
    # Longer than `server.drain`, with time to remove the cells.
    stop_grace_period: 100s
    logging: {driver: local}

volumes:
  state:
