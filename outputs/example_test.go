package outputs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"mrfs/outputs"
	"mrfs/store"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Files are written by name, as through a mount, and routed by their records' keys.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	job, err := outputs.Open(outputs.Config{
		Store:   store.Local{},
		Outputs: []outputs.Output{{Name: "logs", Dir: dir, Route: "{key}.log"}},
		Atomic:  true,
	})
	check(err)
	defer job.Close()

	_, file, err := job.Roots()[0].Create(context.Background(), "first", 0o644)
	check(err)
	_, err = file.WriteAt([]byte("warn\tlow on disk\ninfo\tstarted\nwarn\tlow on memory\n"), 0)
	check(err)
	check(file.Close())

	totals, err := job.Commit(context.Background(), outputs.Provenance{})
	check(err)
	warnings, err := os.ReadFile(filepath.Join(dir, "warn.log"))
	check(err)
	fmt.Printf("%d files\n%s", totals[0].Files, warnings)
	// Output:
	// 2 files
	// low on disk
	// low on memory
}

// Of two attempts at one task, the first to commit wins.
func ExampleTasks() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	job, err := outputs.Open(outputs.Config{Store: store.Local{}, Outputs: []outputs.Output{{Name: "main", Dir: dir}}, Atomic: true})
	check(err)
	defer job.Close()
	tasks, err := job.Tasks()
	check(err)

	for _, text := range []string{"first", "second"} {
		attempt, err := tasks.Begin(store.Local{}, os.TempDir(), "m-00000")
		check(err)
		part, err := attempt.Create("main", "part-m-00000", false)
		check(err)
		fmt.Fprintln(part, text)
		won, err := attempt.Commit(context.Background(), nil)
		check(err)
		fmt.Println(text, "won:", won)
	}

	_, err = job.Commit(context.Background(), outputs.Provenance{})
	check(err)
	part, err := os.ReadFile(filepath.Join(dir, "part-m-00000"))
	check(err)
	fmt.Printf("%s", part)
	// Output:
	// first won: true
	// second won: false
	// first
}
