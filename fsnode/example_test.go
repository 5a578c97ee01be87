package fsnode_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"mrfs/fsnode"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// This serves logs/ as mnt/in/logs and results/ as mnt/out/results to other
// processes, and commits on Ctrl-C.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	local := store.Local{}
	plan, err := split.NewPlan(local, []split.Input{{Name: "logs", Paths: []split.Path{{Glob: "logs"}}}})
	check(err)
	results, err := local.Resolve("results")
	check(err)
	job, err := outputs.Open(outputs.Config{Store: local, Outputs: []outputs.Output{{Name: "results", Dir: results}}, Atomic: true})
	check(err)
	defer job.Close()

	opener := split.NewOpener(local, nil)
	server, err := fsnode.Mount("mnt", fsnode.Config{Plan: plan, Opener: opener, Outputs: job, Tmp: os.TempDir(), CacheSize: 1 << 30})
	check(err)
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	<-interrupted.Done()
	check(server.Unmount())

	// Tools ignore errors, so ask whether every read went well.
	check(server.Failure())
	check(opener.Check(plan))
	_, err = job.Commit(context.Background(), outputs.Provenance{Counters: server.Counters()})
	check(err)
}
