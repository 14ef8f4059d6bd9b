# A team's own checks: docker build -t our-checks . && gatecell verify --image our-checks
FROM gatecell/python
COPY gatecell-verify /gatecell-verify
RUN chmod 755 /gatecell-verify
