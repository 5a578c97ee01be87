// Package parquet reads and writes Apache Parquet files as rows of text.
//
// A file is row groups, then a footer that says where they are. A group has a chunk for
// each leaf of the schema, and a chunk is pages. Beside each value, a page keeps two
// levels. The definition level counts how many of the optional and repeated fields above
// the leaf are present. The repetition level says which list the value continues, and is
// 0 at the start of a row.
//
// parquet-go supplies Thrift, the footer's structures and bit packing, but not its reader
// or writer. Those accept a dictionary page with a wrong checksum, refuse some valid
// files, and expand a whole page by the count that it claims. Here a column is decoded a
// few hundred values at a time, straight into text.
package parquet
