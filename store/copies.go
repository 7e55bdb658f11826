package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/mattn/go-sqlite3"
)

// Restores is how many times this database has been recognised as a backup or a copy that was put back.
// It is raised durably while opening. A protocol stores the last value that it saw, and when the two
// differ it must assume that the node has done things since that it no longer remembers.
func (db *DB) Restores() int64 { return db.number("restores") }

// forgottenCursors is how many a node is taken to have given out, at most, between a copy and its return.
const forgottenCursors = 1_000_000

func (db *DB) countRestore() {
	db.setNumber("restores", db.Restores()+1)
	db.raiseCursor(db.LastCursor() + forgottenCursors)
}

// raiseCursor has later messages numbered above a cursor, which a script may still hold.
func (db *DB) raiseCursor(cursor int64) {
	cursor = max(cursor, db.LastCursor())
	db.exec("DELETE FROM sqlite_sequence WHERE name = 'message'")
	db.exec("INSERT INTO sqlite_sequence VALUES ('message', ?)", cursor)
}

// Copy returns a copy in memory of a database that has nothing to commit. Simulations back up and restore
// with it. A copy that is not recognised is like a disk image put back: its [DB.Restores] is unchanged.
func (db *DB) Copy(recognised bool) (*DB, error) {
	twin, err := connect("", "")
	if err != nil {
		return nil, err
	}
	twin.vault = db.vault
	if db.resealing != nil {
		twin.resealing, twin.scrub = newResealing(db.resealing.former), true
	}
	twin.fail(withConnection(db.sql, func(from *sqlite3.SQLiteConn) error {
		return withConnection(twin.sql, func(to *sqlite3.SQLiteConn) error { return copyPages(from, to) })
	}))
	if recognised {
		twin.countRestore()
	}
	if err := twin.Commit(); err != nil {
		return nil, errors.Join(err, twin.Close())
	}
	return twin, nil
}

func withConnection(pool *sql.DB, use func(*sqlite3.SQLiteConn) error) error {
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // it only goes back to the pool
	return conn.Raw(func(raw any) error { return use(raw.(*sqlite3.SQLiteConn)) })
}

func copyPages(from, to *sqlite3.SQLiteConn) error {
	backup, err := to.Backup("main", from, "main")
	if err != nil {
		return err
	}
	done, err := backup.Step(-1)
	if err == nil && !done {
		err = errors.New("the database is in the middle of a turn")
	}
	return errors.Join(err, backup.Finish())
}
