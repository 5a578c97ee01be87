package reader_test

import (
	"log"
	"os"
	"strings"

	"mrfs/reader"
)

// The range starts inside a quoted line break, yet gives only whole rows.
func Example() {
	data := strings.NewReader("1,\"two\nlines\"\n2,plain\n")
	file := reader.NewFile(reader.Source{Name: "rows.csv", Data: data, Size: data.Size()}, reader.Options{Format: "csv"})
	scanner, err := file.Scan(reader.Range{Start: 4, End: data.Size()})
	if err != nil {
		log.Fatal(err)
	}
	defer scanner.Close()
	_, _ = scanner.WriteTo(os.Stdout)
	// Output: 2,plain
}
