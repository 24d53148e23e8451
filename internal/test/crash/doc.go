// Package crash holds only tests. They fail each file operation in turn, and cut the
// power at each, across the write-ahead log, the Parquet files and the SQLite catalog.
package crash
