package e2e

import "testing"

func TestRunAdvisesWhenWorkersWouldStandIdle(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 50000 > n; gzip -k n; mkdir swarm; for i in {1..40}; do echo $i > swarm/$i; done; seq 400000 > big`)
	const advice = `advice() { mrfs run --map 'wc -l' "$@" 2>&1 | sed -n 's/^advice: \([^:]*\):.*/\1/p'; }; `
	for job, want := range map[string]string{
		"n.gz -j 4 --split-size 10K":           "Unsplittable\n",
		"n.gz -j 4 --split-size 10K --dry-run": "Unsplittable\n",
		"big swarm/1 swarm/2 -j 4 --maps 1":    "Skew\n",
		"swarm -j 4 --dry-run":                 "Small files\n",
		"swarm -j 4 --combine":                 "",
		"n.gz -j 4 --split-size 10K -q":        "",
		"n.gz -j 1 --split-size 10K":           "",
		"n.gz n.gz -j 2 --split-size 10K":      "",
		"n swarm/1 swarm/2 -j 4":               "",
	} {
		s.want(advice+"advice "+job, want)
	}
}
