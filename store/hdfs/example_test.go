package hdfs_test

import (
	"fmt"

	"mrfs/store"
	"mrfs/store/hdfs"
)

// Nothing connects until a location is used.
func ExampleNew() {
	stores := store.Mux{"file": store.Local{}, "hdfs": hdfs.New()}
	fmt.Println(stores.Resolve("hdfs://NameNode.example/logs/2024/*/"))
	// Output: hdfs://namenode.example:8020/logs/2024/* <nil>
}
