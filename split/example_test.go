package split_test

import (
	"fmt"
	"log"
	"strings"

	"mrfs/split"
	"mrfs/store"
)

func Example() {
	plan, err := split.NewPlan(store.Local{}, []split.Input{{
		Name:     "words",
		Paths:    []split.Path{{Glob: "../testdata/conformance/multiple-outputs/*.txt"}},
		MaxSplit: 20,
	}})
	if err != nil {
		log.Fatal(err)
	}
	opener := split.NewOpener(store.Local{}, nil)
	for _, s := range plan.Splits() {
		var text strings.Builder
		if err := opener.Write(&text, s); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %q\n", s.Name, text.String())
	}
	// Output:
	// split-00000 "hello,world\nhello,hadoop\n"
	// split-00001 "hello,spark\n"
}
