package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// duckLakeTables are the tables of the DuckLake 1.0 specification. A column is its
// name, then a colon and its kind unless it is an integer; "!" marks the primary key.
var duckLakeTables = [][2]string{
	{"metadata", "key:text value:text scope:text scope_id"},
	{"snapshot", "snapshot_id! snapshot_time:time schema_version next_catalog_id next_file_id"},
	{"snapshot_changes", "snapshot_id! changes_made:text author:text commit_message:text commit_extra_info:text"},
	{"schema", "schema_id! schema_uuid:uuid " + lifetime + " schema_name:text " + location},
	{"schema_versions", "begin_snapshot schema_version table_id"},
	{"table", "table_id table_uuid:uuid " + lifetime + " schema_id table_name:text " + location},
	{"view", "view_id view_uuid:uuid " + lifetime + " schema_id view_name:text dialect:text sql:text column_aliases:text"},
	{"column", "column_id " + lifetime + " table_id column_order column_name:text column_type:text initial_default:text " +
		"default_value:text nulls_allowed:bool parent_column default_value_type:text default_value_dialect:text"},
	{"tag", "object_id " + lifetime + " key:text value:text"},
	{"column_tag", "table_id column_id " + lifetime + " key:text value:text"},
	{"data_file", "data_file_id! table_id " + lifetime + " file_order " + location + " file_format:text record_count " +
		"file_size_bytes footer_size row_id_start partition_id encryption_key:text mapping_id partial_max"},
	{"delete_file", "delete_file_id! table_id " + lifetime + " data_file_id " + location + " format:text delete_count " +
		"file_size_bytes footer_size encryption_key:text partial_max"},
	{"files_scheduled_for_deletion", "data_file_id " + location + " schedule_start:time"},
	{"inlined_data_tables", "table_id table_name:text schema_version"},
	{"table_stats", "table_id record_count next_row_id file_size_bytes"},
	{"table_column_stats", "table_id column_id contains_null:bool contains_nan:bool min_value:text max_value:text extra_stats:text"},
	{"file_column_stats", "data_file_id table_id column_id " + valueStats},
	{"file_variant_stats", "data_file_id table_id column_id variant_path:text shredded_type:text " + valueStats},
	{"partition_info", "partition_id table_id " + lifetime},
	{"partition_column", "partition_id table_id partition_key_index column_id transform:text"},
	{"file_partition_value", "data_file_id table_id partition_key_index partition_value:text"},
	{"column_mapping", "mapping_id table_id type:text"},
	{"name_mapping", "mapping_id column_id source_name:text target_field_id parent_column is_partition:bool"},
	{"macro", "schema_id macro_id macro_name:text " + lifetime},
	{"macro_impl", "macro_id impl_id dialect:text sql:text type:text"},
	{"macro_parameters", "macro_id impl_id column_id parameter_name:text parameter_type:text default_value:text default_value_type:text"},
	{"sort_info", "sort_id table_id " + lifetime},
	{"sort_expression", "sort_id table_id sort_key_index expression:text dialect:text sort_direction:text null_order:text"},
}

// tarnTables are Tarn's own in format 1; later ones are in upgrade.go. docs/format.md describes them.
var tarnTables = [][2]string{
	{"metadata", "key:text! value:text"},
	{"table", "table_id! tenant:text table_name:text partition_id inlined_table:text"},
	{"commit", "commit_id:text! snapshot_id"},
	{"writer", "writer_id:text! committed_sequence last_ingest_id stopped:bool"},
	{"file", "data_file_id! checksum:text sidecar_bytes " + extent + " layout:text"},
	{"inlined_slice", "slice_id! table_id " + lifetime + " row_id_start record_count size_bytes " + extent},
	{"hold", "snapshot_id expires"},
	{"dirty", "snapshot_id table_id times:text removed:bool"},
	{"snapshot_rate", "minute! snapshots"},
	{"activity", "hour tenant:text record_count size_bytes commits"},
	{"storage", "hour tenant:text sampled size_bytes"},
	{"compaction", "data_file_id! finished snapshot_id task:text table_id day files_in slices_in record_count bytes_in bytes_out duration_ms"},
}

var indexes = []string{
	"CREATE UNIQUE INDEX tarn_table_by_name ON tarn_table (tenant, table_name)",
	"CREATE INDEX tarn_files_by_table ON ducklake_data_file (table_id, end_snapshot)",
	"CREATE INDEX tarn_stats_by_file ON ducklake_file_column_stats (data_file_id)",
	"CREATE INDEX tarn_partition_values_by_file ON ducklake_file_partition_value (data_file_id)",
	"CREATE INDEX tarn_slices_by_table ON tarn_inlined_slice (table_id, end_snapshot)",
	"CREATE INDEX tarn_snapshots_by_author ON ducklake_snapshot_changes (author)",
	"CREATE INDEX tarn_dirty_by_snapshot ON tarn_dirty (snapshot_id)",
	"CREATE INDEX tarn_scheduled_by_file ON ducklake_files_scheduled_for_deletion (data_file_id)",
	`CREATE UNIQUE INDEX tarn_activity_by_hour ON tarn_activity ("hour", tenant)`,
	`CREATE UNIQUE INDEX tarn_storage_by_hour ON tarn_storage ("hour", tenant)`,
}

const (
	lifetime   = "begin_snapshot end_snapshot"
	location   = "path:text path_is_relative:bool"
	valueStats = "column_size_bytes value_count null_count min_value:text max_value:text contains_nan:bool extra_stats:text"
	extent     = "min_time max_time first_arrival last_arrival merged_at ranges:text"
)

// sqliteTypes spells each kind of column as DuckDB's own SQLite catalogs do.
var sqliteTypes = map[string]string{"": "BIGINT", "bool": "BIGINT", "text": "VARCHAR", "time": "VARCHAR", "uuid": "VARCHAR", "bytes": "BLOB"}

func columnSQL(types map[string]string, column string) string {
	column, isKey := strings.CutSuffix(column, "!")
	column, kind, _ := strings.Cut(column, ":")
	definition := quoteName(column) + " " + types[kind]
	if isKey {
		definition += " PRIMARY KEY"
	}
	return definition
}

func createTableSQL(types map[string]string, name, columns string) string {
	var definitions []string
	for column := range strings.FieldsSeq(columns) {
		definitions = append(definitions, columnSQL(types, column))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
}

func typesOf(shared bool) map[string]string {
	if shared {
		return postgresTypes
	}
	return sqliteTypes
}

// firstTables are the full names and the columns of the tables of format 1.
func firstTables() (all [][2]string) {
	for _, table := range duckLakeTables {
		all = append(all, [2]string{"ducklake_" + table[0], table[1]})
	}
	for _, table := range tarnTables {
		all = append(all, [2]string{"tarn_" + table[0], table[1]})
	}
	return all
}

// ownTables are the same for all tables that every catalog has now.
func ownTables() [][2]string {
	all := firstTables()
	for _, step := range upgrades {
		all = append(all, step.tables...)
		for _, column := range step.columns {
			i := slices.IndexFunc(all, func(table [2]string) bool { return table[0] == column[0] })
			all[i][1] += " " + column[1]
		}
	}
	return all
}

func creationStatements(shared bool) []string {
	statements := upgrade{tables: firstTables(), indexes: indexes}.statements(shared)
	if shared {
		statements = append(statements, sharedStatements()...)
	}
	for _, step := range upgrades {
		statements = append(statements, step.statements(shared)...)
	}
	return statements
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
