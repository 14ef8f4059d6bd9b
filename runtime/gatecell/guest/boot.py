"""A cell's entry point, installed beside the package: `boot.py [MODULE ...]` or `boot.py --cold`.

In a pod it is run as a program, with one of the options in `handover`.
Python compiles this file at every start, so it holds little else.
"""

if __name__ == "__main__":
    import sys

    at_start = set(sys.modules)
    if sys.path[0] != "/.gatecell":  # The image sets PYTHONSAFEPATH.
        sys.path.insert(0, "/.gatecell")
    if sys.argv[1:2] in (["--cell"], ["--watch"], ["--hand-over"], ["--furnish"]):
        __import__("_gatecell_guest.handover").handover.main()
    guest = __import__("_gatecell_guest", fromlist=("kernel", "start"))
    if guest.kernel.is_gvisor():
        __import__("_gatecell_guest.refusals").refusals.install()
    guest.start.main(at_start)
