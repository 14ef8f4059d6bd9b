version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The service's public name is gatecell.v1.Runtime.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
