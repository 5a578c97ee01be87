package store_test

import (
	"fmt"
	"log"
	"os"
	"path"

	"mrfs/store"
)

// A file is written under a hidden name, and appears whole under its own.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	var st store.Store = store.Mux{"file": store.Local{}}
	defer func() { _ = store.RemoveAll(st, dir) }()

	draft := store.Join(dir, "_draft")
	if err = store.WriteFile(st, draft, []byte("hello\n")); err == nil {
		err = st.Rename(draft, store.Join(dir, "greeting"))
	}
	entries, _ := st.List(dir)
	fmt.Println(path.Base(entries[0].Path), entries[0].Size, err)
	// Output: greeting 6 <nil>
}
