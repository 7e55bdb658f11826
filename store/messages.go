package store

import (
	"cmp"
	"database/sql"
	"time"
)

// received is the state of someone else's message that has arrived whole.
const received = "received"

// Message is a line of a conversation.
type Message struct {
	ID           int64
	Conversation int64
	Author       []byte // a key or address; nil for nobody
	Mine         bool
	State        string
	Note         string
	Time         time.Time // when it came or was written here, by the wall clock
	Mention      bool
	Text         string
	HasFile      bool
	FileName     string
	FileSize     int64
	Ref          []byte // the protocol's own

	// Place is its sort key. Lines are shown in the byte order of their places,
	// and then by ID. One that is added with none goes after all that are there.
	Place []byte
	// Identity is what every member knows it by, and ReplyTo that of the message that it answers.
	Identity, ReplyTo []byte
	Sent              time.Time // by its author's clock, if the protocol tells
	Route             *Route
	Notice            *Notice

	// Cursor is its turn in the order of arrival. That is its ID, unless it stood as a gap or a
	// placeholder first: then it takes a number that no ID has. Cursor and Seen are the store's to set.
	Cursor int64
	Seen   bool
}

// Route is how a message came.
type Route struct {
	Hops     int
	HasRadio bool // the last hop was heard at this strength
	RSSI     int
	SNR      float64
}

// Notice is something that happened in a conversation, for its adapter to put into words.
type Notice struct {
	Kind    string            // such as "joined"
	Subject []byte            // the key of whom it concerns. The message's Author is who did it
	Values  map[string]string // whatever else the words need
}

func (db *DB) sealFileName(m Message) []byte {
	if !m.HasFile {
		return nil
	}
	return db.seal([]byte(m.FileName))
}

// contents is the values of contentColumns. What a message lacks is null.
func (db *DB) contents(m Message) []any {
	var sent, hops, rssi, snr, notice any
	if !m.Sent.IsZero() {
		sent = m.Sent.UnixMilli()
	}
	if m.Route != nil {
		hops = m.Route.Hops
	}
	if m.Route != nil && m.Route.HasRadio {
		rssi, snr = m.Route.RSSI, m.Route.SNR
	}
	if m.Notice != nil {
		notice = db.sealRecord(m.Notice)
	}
	return []any{
		m.Mention, db.seal([]byte(m.Text)), db.sealFileName(m), m.FileSize, m.Ref, notice,
		orNull(m.Place), orNull(m.Identity), orNull(m.ReplyTo), sent, hops, rssi, snr,
	}
}

const contentColumns = "mention, text, file_name, file_size, ref, notice, " +
	"place, identity, reply_to, sent, hops, rssi, snr"

func orNull(b []byte) any {
	if len(b) == 0 {
		return nil
	}
	return b
}

// AddMessage adds a message and returns its ID. IDs only rise.
func (db *DB) AddMessage(m Message) int64 {
	id, _ := db.exec(`INSERT INTO message (conversation, author, mine, state, note, time, `+contentColumns+`)
		VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
			coalesce(?, (SELECT max(place) FROM message WHERE conversation = ?1), x''), ?, ?, ?, ?, ?, ?)`,
		append([]any{m.Conversation, m.Author, m.Mine, m.State, m.Note, m.Time.UnixMilli()}, db.contents(m)...)...)
	db.adoptReactions(id, m.Identity)
	return id
}

// SetMessage replaces a message's state and contents. It keeps its Place, Identity, ReplyTo, Sent and
// Route where m has none. A line that becomes "received" is found as new, however old its ID.
func (db *DB) SetMessage(m Message) {
	db.SetMessageState(m.ID, m.State, m.Note)
	db.exec(`UPDATE message SET (`+contentColumns+`) = (?, ?, ?, ?, ?, ?,
		coalesce(?, place), coalesce(?, identity), coalesce(?, reply_to), coalesce(?, sent),
		coalesce(?, hops), coalesce(?, rssi), coalesce(?, snr)) WHERE id = ?`, append(db.contents(m), m.ID)...)
	db.adoptReactions(m.ID, m.Identity)
}

// PlaceMessage gives a message the place and the identity that it turns out to have. A nil one stays as it is.
func (db *DB) PlaceMessage(id int64, place, identity []byte) {
	db.exec("UPDATE message SET place = coalesce(?, place), identity = coalesce(?, identity) WHERE id = ?",
		orNull(place), orNull(identity), id)
	db.adoptReactions(id, identity)
}

// SetMessageState changes what is known of a message.
func (db *DB) SetMessageState(id int64, state, note string) {
	var old string
	if !db.one("SELECT state FROM message WHERE id = ?", []any{id}, &old) {
		return
	}
	db.exec("UPDATE message SET state = ?, note = ? WHERE id = ?", state, note, id)
	switch state {
	case old:
	case received:
		db.MarkArrived(id)
	default:
		revision := db.Revision() + 1
		db.setNumber("revision", revision)
		db.exec("UPDATE message SET revision = ? WHERE id = ?", revision, id)
	}
}

// MarkArrived makes a message new, and gives it the next cursor.
func (db *DB) MarkArrived(id int64) {
	db.exec("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'message'")
	db.exec("UPDATE message SET filled = ?, seen = 0 WHERE id = ?", db.LastCursor(), id)
}

// DeleteMessage deletes a message, with its file and reactions, and leaves no trace of it.
func (db *DB) DeleteMessage(id int64) {
	db.exec("DELETE FROM message WHERE id = ?", id)
	db.erase()
}

// eachMessage calls visit for the messages that match the end of a query.
func (db *DB) eachMessage(where string, args []any, visit func(Message)) {
	var row Message
	var millis int64
	var text, name, notice sql.RawBytes
	var sent, hops, rssi, filled sql.NullInt64
	var snr sql.NullFloat64
	query := "SELECT id, conversation, author, mine, state, note, time, filled, seen, " + contentColumns +
		" FROM message WHERE " + where
	dest := []any{
		&row.ID, &row.Conversation, &row.Author, &row.Mine, &row.State, &row.Note, &millis, &filled, &row.Seen,
		&row.Mention, &text, &name, &row.FileSize, &row.Ref, &notice,
		&row.Place, &row.Identity, &row.ReplyTo, &sent, &hops, &rssi, &snr,
	}
	db.each(query, args, dest, func() {
		m := row
		m.Time, m.Cursor = time.UnixMilli(millis), cmp.Or(filled.Int64, m.ID)
		m.Text, m.HasFile, m.FileName = string(db.open(text)), name != nil, string(db.open(name))
		if sent.Valid {
			m.Sent = time.UnixMilli(sent.Int64)
		}
		if hops.Valid {
			m.Route = &Route{Hops: int(hops.Int64), HasRadio: rssi.Valid, RSSI: int(rssi.Int64), SNR: snr.Float64}
		}
		if notice != nil {
			m.Notice = new(Notice)
			db.openRecord(notice, m.Notice)
		}
		visit(m)
	})
}

func (db *DB) messages(where string, args ...any) (list []Message) {
	db.eachMessage(where, args, func(m Message) { list = append(list, m) })
	return list
}

// fill appends the first messages that match to a page, up to its capacity.
func (db *DB) fill(page []Message, where string, args ...any) []Message {
	if room := cap(page) - len(page); room > 0 {
		// SQLite would compile the query again for each value of a bare parameter.
		db.eachMessage(where+" LIMIT ? + 0", append(args, room), func(m Message) { page = append(page, m) })
	}
	return page
}

func (db *DB) firstMessage(where string, args ...any) (m Message, found bool) {
	db.eachMessage(where+" LIMIT 1", args, func(row Message) { m, found = row, true })
	return m, found
}

// Message returns one message.
func (db *DB) Message(id int64) (Message, bool) { return db.firstMessage("id = ?", id) }

// MessageByIdentity returns the message of a conversation that has an identity.
func (db *DB) MessageByIdentity(conversation int64, identity []byte) (Message, bool) {
	return db.firstMessage("conversation = ? AND identity = ?", conversation, identity)
}

// QueuedMessages returns the first n of a conversation's outbox.
func (db *DB) QueuedMessages(conversation int64, n int) []Message {
	return db.messages("conversation = ? AND state = 'queued' ORDER BY id LIMIT ? + 0", conversation, n)
}

// Readers returns the keys of those who have acknowledged a message.
func (db *DB) Readers(message int64) (keys [][]byte) {
	var key []byte
	db.each("SELECT key FROM reader WHERE message = ?", []any{message}, []any{&key},
		func() { keys = append(keys, key) })
	return keys
}
