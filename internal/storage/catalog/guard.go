package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// Triggers refuse every write to the catalog that is not Tarn's, since DuckDB attaches a lake as writable unless told
// otherwise. They look for a mark that exists only inside Tarn's own transaction, so neither another connection nor a
// crash can find the guard open. In SQLite it is a row of tarn_writing, and in PostgreSQL a setting that postgres.Begin makes.
//
// Neither database lets an ordinary user refuse CREATE, ALTER or DROP. DuckLake issues those only in transactions that
// also change rows, so they are rolled back.

// refusal is in SQL's quotes.
const refusal = "'only Tarn may change this lake; attach it with READ_ONLY'"

// unguardedTables are the mark itself, and those that nodes renew outside any transaction.
var unguardedTables = []string{"tarn_writing", "tarn_node", "tarn_lease", "tarn_open_log"}

func (tx *Tx) openGuard() {
	if !tx.shared {
		tx.exec("CREATE TABLE IF NOT EXISTS tarn_writing (mark BIGINT); INSERT INTO tarn_writing VALUES (1)")
	}
}

func (tx *Tx) closeGuard() {
	if !tx.shared {
		// With no condition SQLite would rewrite more pages.
		tx.exec("DELETE FROM tarn_writing WHERE true")
	}
}

// tableNames lists DuckLake's tables and Tarn's, also those that another program made.
func (tx *Tx) tableNames() []string {
	query := "SELECT name FROM sqlite_master WHERE type = 'table' AND (name GLOB 'ducklake_*' OR name GLOB 'tarn_*')"
	if tx.shared {
		query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ '^(ducklake|tarn)_'"
	}
	return collectInTx(tx, textField, query)
}

func textField(text *string) []any { return []any{text} }

// guard gives each table the triggers that it lacks, and reports whether any did.
func (tx *Tx) guard() (wasOpen bool) {
	var statements []string
	if tx.shared {
		statements = tx.missingPostgresTriggers()
	} else {
		statements = tx.missingSQLiteTriggers()
	}
	for _, statement := range statements {
		tx.exec(statement)
	}
	return len(statements) > 0
}

// mendGuard puts back triggers that someone has removed, and looks for what was changed without them.
func (tx *Tx) mendGuard() {
	if tx.guard() {
		tx.audit()
	}
}

func (tx *Tx) missingSQLiteTriggers() (statements []string) {
	present := map[string]bool{}
	for _, definition := range collectInTx(tx, textField, "SELECT sql FROM sqlite_master WHERE type = 'trigger'") {
		present[definition] = true
	}
	for _, table := range tx.tableNames() {
		if slices.Contains(unguardedTables, table) {
			continue
		}
		for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
			name := quoteName("tarn_guard_" + table + "_" + strings.ToLower(event))
			definition := fmt.Sprintf("CREATE TRIGGER %s BEFORE %s ON %s WHEN NOT EXISTS (SELECT 1 FROM tarn_writing) BEGIN SELECT RAISE(ABORT, %s); END",
				name, event, quoteName(table), refusal)
			if !present[definition] {
				statements = append(statements, "DROP TRIGGER IF EXISTS "+name, definition)
			}
		}
	}
	return statements
}

const createRefusalFunction = `CREATE OR REPLACE FUNCTION tarn_refuse_write() RETURNS trigger LANGUAGE plpgsql AS
	$$ BEGIN RAISE EXCEPTION ` + refusal + ` USING ERRCODE = 'insufficient_privilege'; END $$`

// missingPostgresTriggers passes over a table of another role's, which only that role can give a trigger.
func (tx *Tx) missingPostgresTriggers() (statements []string) {
	type table struct {
		name       string
		isDisabled bool
	}
	open := collectInTx(tx, func(t *table) []any { return []any{&t.name, &t.isDisabled} },
		`SELECT relname, tgname IS NOT NULL FROM pg_class
		JOIN pg_namespace ON pg_namespace.oid = relnamespace AND nspname = current_schema()
		LEFT JOIN pg_trigger ON tgrelid = pg_class.oid AND tgname = 'tarn_guard'
		WHERE relkind = 'r' AND relname ~ '^(ducklake|tarn)_' AND coalesce(tgenabled NOT IN ('O', 'A'), true)
			AND has_table_privilege(pg_class.oid, 'TRIGGER')`)
	for _, t := range open {
		switch {
		case slices.Contains(unguardedTables, t.name):
		case t.isDisabled:
			statements = append(statements, "ALTER TABLE "+quoteName(t.name)+" ENABLE TRIGGER tarn_guard")
		default:
			statements = append(statements, "CREATE TRIGGER tarn_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON "+quoteName(t.name)+
				" FOR EACH STATEMENT WHEN (current_setting('tarn.writing', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION tarn_refuse_write()")
		}
	}
	if len(statements) == 0 {
		return nil
	}
	return append([]string{createRefusalFunction}, statements...)
}
