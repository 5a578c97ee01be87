package e2e

import (
	"os"
	"testing"

	"mrfs/internal/testing/testenv"
)

// amongReleasedFiles runs a script in what release 0.1.0 left behind; see testdata/released.
func amongReleasedFiles(t *testing.T, script, stdout string) {
	t.Helper()
	testenv.NeedTools(t, "unshare")
	s, unshare := newSandbox(t), "unshare --mount"
	if os.Geteuid() != 0 {
		unshare += " --map-root-user"
	}
	s.env = append(s.env, "RELEASED="+testenv.RepoPath("testdata", "released"))
	if s.try(unshare+` sh -c 'mount -t tmpfs x /mnt && touch /mnt/f && [ $(stat -c %i /mnt/f) = 2 ]'`).status != 0 {
		testenv.Missing(t, "this test needs a mount namespace, and a tmpfs that numbers its own inodes (Linux 5.9)")
	}
	s.write("script", `
		tar -xf "$RELEASED/version-1.tar.gz"
		source "$RELEASED/jobs.sh"
		mount --bind . /mnt; cd /mnt; mkdir in; lay_inputs in
		`+script)
	s.want(unshare+" bash -euo pipefail script", stdout)
}

func TestWhatVersion1StoredStillOpens(t *testing.T) {
	t.Parallel()
	const words = "fig 2 fig 5 fig 7 pear 1 pear 3 pear 6 plum 4\n"
	for name, c := range map[string]struct{ script, stdout string }{
		"job file": {`mrfs run -q -f job.toml; zcat from-job-file/part-r-00000.gz | xargs`,
			"7 Bern 6 Bern 5 Oslo 3 Oslo 1 Oslo 4 Rome 2 Rome\n"},
		"resumed shuffle": {`touch mended; sorted --resume; cat ran; sort -s -k1,1 sorted/part-* | xargs`,
			"m-00002\nfig 7 fig 5 fig 2 pear 6 pear 3 pear 1 plum 4\n"},
		"resumed built-in": {`touch mended; counted --resume; cat ran; zcat counted/part-* | xargs`,
			"m-00002\nfig 3 pear 3 plum 1\n"},
		"resumed route": {`touch mended; routed --resume; cat ran; cat routed/Oslo/* | paste -sd' '; ls routed | xargs`,
			"m-00002\nid,city 1,Oslo id,city 3,\"Oslo\" 5,Oslo\nBern Oslo Rome _SUCCESS\n"},
		"manifest's fingerprint": {`appended committed --resume 2>&1 | grep -c 'already committed'; sort committed/part-* | xargs`,
			"1\n" + words},
		"manifest's fingerprint, after another job": {`echo more > more; mrfs run -q more -o committed --if-exists append
			appended committed --resume 2>&1 | grep -c 'already committed'`, "1\n"},
		"manifest's files": {`echo more > more; mrfs run -q more -o committed --if-exists append
			grep -c '"path": "part-' committed/.manifest.json; mrfs cat committed 2>&1 | wc -l`, "4\n8\n"},
		"journal of an append": {`appended half-appended; sort half-appended/part-* | xargs; cat half-appended/old
			ls -A half-appended | grep -v ^part | xargs`, words + "old\n.manifest.json _SUCCESS old\n"},
		"journal of a replace, resumed": {`replaced half-replaced --resume; sort half-replaced/[!_]* | xargs`, words},
		"journal of a replace, undone": {`! replaced half-replaced --map 'exit 3' 2> log; ls half-replaced | xargs; cat half-replaced/old`,
			"_SUCCESS old\nold\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			amongReleasedFiles(t, c.script, c.stdout)
		})
	}
}
