package store

import (
	"math"
	"slices"
	"time"
)

// Conversation is a group, a topic or direct mail with one peer.
type Conversation struct {
	ID       int64
	Target   string
	Kind     string
	LastRead int64
	Muted    bool
	Draft    string
}

// Conversations returns all of them, oldest first.
func (db *DB) Conversations() (list []Conversation) {
	var c Conversation
	var draft []byte
	db.each("SELECT id, target, kind, last_read, muted, draft FROM conversation WHERE target IS NOT NULL ORDER BY id", nil,
		[]any{&c.ID, &c.Target, &c.Kind, &c.LastRead, &c.Muted, &draft}, func() {
			c.Draft = string(db.open(draft))
			list = append(list, c)
		})
	return list
}

// ConversationID returns the conversation with a target, or 0.
func (db *DB) ConversationID(target string) (id int64) {
	db.one("SELECT id FROM conversation WHERE target = ?", []any{target}, &id)
	return id
}

// AddConversation returns the conversation with a target, which it makes if need be.
func (db *DB) AddConversation(target, kind string) int64 {
	id := db.ConversationID(target)
	if id == 0 {
		id, _ = db.exec("INSERT INTO conversation (target, kind) VALUES (?, ?)", target, kind)
	}
	return id
}

// SaveMarks stores a conversation's read mark, mute and draft.
func (db *DB) SaveMarks(c Conversation) {
	db.exec("UPDATE conversation SET last_read = ?, muted = ?, draft = ? WHERE id = ?", c.LastRead, c.Muted, db.seal([]byte(c.Draft)), c.ID)
}

// DeleteConversation deletes a conversation and all that is in it.
func (db *DB) DeleteConversation(id int64) {
	db.exec("DELETE FROM conversation WHERE id = ?", id)
	db.erase(historyTables)
}

// Unread counts others' messages after the read mark, up to 1000, and those among them that mention us.
func (db *DB) Unread(c Conversation) (unread, mentions int) {
	db.one(`SELECT count(*), coalesce(sum(mention), 0) FROM
		(SELECT mention FROM message WHERE conversation = ? AND id > ? AND state = 'received' LIMIT 1000)`,
		[]any{c.ID, c.LastRead}, &unread, &mentions)
	return unread, mentions
}

// Message is a line of a conversation.
type Message struct {
	ID           int64
	Conversation int64
	Author       []byte // a key or address; nil for nobody
	Mine         bool
	State        string
	Note         string
	Time         time.Time // by the wall clock
	Mention      bool
	Text         string
	HasFile      bool
	FileName     string
	FileSize     int64
	Ref          []byte // the protocol's own
}

func (db *DB) sealFileName(m Message) []byte {
	if !m.HasFile {
		return nil
	}
	return db.seal([]byte(m.FileName))
}

// AddMessage appends a message and returns its ID. IDs only rise.
func (db *DB) AddMessage(m Message) int64 {
	id, _ := db.exec(`INSERT INTO message (conversation, author, mine, state, note, time, mention, text, file_name, file_size, ref)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.Conversation, m.Author, m.Mine, m.State, m.Note, m.Time.UnixMilli(), m.Mention, db.seal([]byte(m.Text)), db.sealFileName(m), m.FileSize, m.Ref)
	return id
}

// SetMessage replaces a message's state and contents.
func (db *DB) SetMessage(m Message) {
	db.exec("UPDATE message SET state = ?, note = ?, mention = ?, text = ?, file_name = ?, file_size = ?, ref = ? WHERE id = ?",
		m.State, m.Note, m.Mention, db.seal([]byte(m.Text)), db.sealFileName(m), m.FileSize, m.Ref, m.ID)
}

// SetMessageState changes what is known of a message.
func (db *DB) SetMessageState(id int64, state, note string) {
	db.exec("UPDATE message SET state = ?, note = ? WHERE id = ?", state, note, id)
}

// eachMessage calls visit for the messages that match the end of a query.
func (db *DB) eachMessage(where string, args []any, visit func(Message)) {
	var m Message
	var millis int64
	var text, name []byte
	db.each("SELECT id, conversation, author, mine, state, note, time, mention, text, file_name, file_size, ref FROM message WHERE "+where, args,
		[]any{&m.ID, &m.Conversation, &m.Author, &m.Mine, &m.State, &m.Note, &millis, &m.Mention, &text, &name, &m.FileSize, &m.Ref}, func() {
			m.Time, m.Text, m.HasFile, m.FileName = time.UnixMilli(millis), string(db.open(text)), name != nil, string(db.open(name))
			visit(m)
		})
}

func (db *DB) messages(where string, args ...any) (list []Message) {
	db.eachMessage(where, args, func(m Message) { list = append(list, m) })
	return list
}

// Message returns one message.
func (db *DB) Message(id int64) (m Message, found bool) {
	db.eachMessage("id = ?", []any{id}, func(row Message) { m, found = row, true })
	return m, found
}

// MessagesBefore returns the n messages before an ID, or the newest if it is 0, oldest first.
func (db *DB) MessagesBefore(conversation, before int64, n int) []Message {
	if before == 0 {
		before = math.MaxInt64
	}
	list := db.messages("conversation = ? AND id < ? ORDER BY id DESC LIMIT ?", conversation, before, n)
	slices.Reverse(list)
	return list
}

// MessagesAfter returns the n messages after an ID, oldest first.
func (db *DB) MessagesAfter(conversation, after int64, n int) []Message {
	return db.messages("conversation = ? AND id > ? ORDER BY id LIMIT ?", conversation, after, n)
}

// QueuedMessages returns the first n of a conversation's outbox.
func (db *DB) QueuedMessages(conversation int64, n int) []Message {
	return db.messages("conversation = ? AND state = 'queued' ORDER BY id LIMIT ?", conversation, n)
}

// FindMessages returns the newest n messages that match, in one conversation or
// with 0 in all. It reads them all: an index would hold the text in clear, and
// keep it after deletion.
func (db *DB) FindMessages(conversation int64, n int, match func(Message) bool) (found []Message) {
	const page = 2000
	for before, more := int64(math.MaxInt64), true; more && len(found) < n; {
		more = false
		db.eachMessage("id < ?1 AND ?2 IN (0, +conversation) ORDER BY id DESC LIMIT ?3", []any{before, conversation, page}, func(m Message) {
			if before, more = m.ID, true; len(found) < n && match(m) {
				found = append(found, m)
			}
		})
	}
	return found
}

// ClearHistory deletes a conversation's messages, but for those that are still on their way.
func (db *DB) ClearHistory(conversation int64) {
	db.exec("DELETE FROM message WHERE conversation = ? AND state NOT IN ('queued', 'fetching')", conversation)
	db.erase(historyTables)
}

// SetAttachment stores a message's file. Padding keeps it in overflow pages, of
// which SQLite leaves no copies, so erasing history need not rewrite every file.
func (db *DB) SetAttachment(message int64, data []byte) {
	data = slices.Concat(make([]byte, largestCell), data)
	db.exec("INSERT OR REPLACE INTO attachment SELECT id, ? FROM message WHERE id = ?", db.seal(data), message)
}

// Attachment returns a message's file.
func (db *DB) Attachment(message int64) (data []byte, found bool) {
	found = db.one("SELECT data FROM attachment WHERE message = ?", []any{message}, &data)
	data = db.open(data)
	return data[min(largestCell, len(data)):], found
}

// Readers returns the keys of those who have acknowledged a message.
func (db *DB) Readers(message int64) (keys [][]byte) {
	var key []byte
	db.each("SELECT key FROM reader WHERE message = ?", []any{message}, []any{&key}, func() { keys = append(keys, key) })
	return keys
}
