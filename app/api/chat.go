package api

import "time"

// Operations on conversations. A target is a group's name, #topic or @peer.
const (
	Conversations Op[None, []Conversation]    = "conversations"
	History       Op[HistoryQuery, []Message] = "history" // oldest first
	Search        Op[SearchQuery, []Message]  = "search"  // newest first
	Send          Op[Outgoing, Message]       = "send"
	Estimate      Op[Outgoing, Quote]         = "estimate" // what Send would cost; stores nothing
	Mark          Op[Marks, None]             = "mark"
	Retry         Op[MessageID, None]         = "retry" // try now; for an offered file, fetch it
	Cancel        Op[MessageID, None]         = "cancel"
	OpenFile      Op[MessageID, FileData]     = "open-file"
	ClearHistory  Op[Target, None]            = "clear-history" // here only; unsent messages stay
)

// Target names a conversation.
type Target struct {
	Target string `json:"target"`
}

// MessageID names a message.
type MessageID struct {
	ID int64 `json:"id"`
}

// Conversation is a line in the list of groups, topics and direct mail.
type Conversation struct {
	Target   string `json:"target"`
	Kind     string `json:"kind"`   // group, topic or direct
	Detail   string `json:"detail"` // for a title: "4 members", "key a1cb46c1"
	Hint     string `json:"hint"`   // why it is stuck and what to do, or empty
	Unread   int    `json:"unread"` // counted up to 1000
	Mentions int    `json:"mentions"`
	LastRead int64  `json:"last_read"` // the new-messages line goes after this ID
	Muted    bool   `json:"muted"`
	Draft    string `json:"draft"`
}

// States of a message. Each claims only what is proven.
const (
	Queued    = "queued"    // on our disk; Message.Note says what it waits for
	Waiting   = "waiting"   // for airtime, until Message.Leaves
	Sent      = "sent"      // transmitted, with no word back yet
	Stored    = "stored"    // a replica has it
	Read      = "read"      // acknowledged by a reader
	Failed    = "failed"    // Message.Note says why; it can be retried
	Cancelled = "cancelled" // withdrawn by the user
	Received  = "received"  // someone else's message
	Notice    = "notice"    // roost's own words, such as who joined
	Gap       = "gap"       // stands where a message could not be fetched
)

// Message is a line of history. IDs give the order; Time is when it reached
// this node, by this node's clock.
type Message struct {
	ID     int64     `json:"id"`
	Target string    `json:"target"`
	From   string    `json:"from"` // a petname wins; equal and look-alike names end in ~ and part of the key
	Key    string    `json:"key"`  // the sender's key or address in hex; empty if unsigned
	Text   string    `json:"text"`
	Time   time.Time `json:"time"`
	State  string    `json:"state"`
	Mine   bool      `json:"mine"`

	Note       string    `json:"note,omitempty"`
	Leaves     time.Time `json:"leaves,omitzero"`
	ReadBy     []string  `json:"read_by,omitempty"`
	Mention    bool      `json:"mention,omitempty"`
	Unverified bool      `json:"unverified,omitempty"` // nothing ties the name to a key we know
	OddTime    bool      `json:"odd_time,omitempty"`   // the clock was plainly wrong
	File       *File     `json:"file,omitempty"`
}

// File describes an attachment. It can be opened once Done equals Parts.
type File struct {
	Name  string `json:"name"` // safe as a file name
	Size  int64  `json:"size"`
	Done  int    `json:"done"`
	Parts int    `json:"parts"`
}

// FileData is a file with its contents.
type FileData struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// HistoryQuery asks for the Limit messages just before Before or, when
// Forward is set, just after After. With neither it asks for the newest.
type HistoryQuery struct {
	Target  string `json:"target"`
	Before  int64  `json:"before,omitempty"`
	After   int64  `json:"after,omitempty"`
	Forward bool   `json:"forward,omitempty"`
	Limit   int    `json:"limit,omitempty"` // 200 by default, 1000 at most
}

// SearchQuery finds messages that hold every word, in any letter case.
type SearchQuery struct {
	Words  string `json:"words"`
	Target string `json:"target,omitempty"` // empty for all conversations
	Limit  int    `json:"limit,omitempty"`
}

// Outgoing is a text or a file to send.
type Outgoing struct {
	Target string    `json:"target"`
	Text   string    `json:"text,omitempty"`
	File   *FileData `json:"file,omitempty"`
	// Confirmed answers an [Error] with Confirm set: a large cost, or clear text.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Quote is what a message would cost.
type Quote struct {
	Bytes    int     `json:"bytes"`
	Fits     int     `json:"fits"`      // bytes that fit one packet
	AirtimeS float64 `json:"airtime_s"` // 0 where no radio is used
	WaitS    float64 `json:"wait_s"`    // until it leaves
	Problem  string  `json:"problem"`   // why it cannot leave now or ever, or empty
}

// Marks changes the fields that are set.
type Marks struct {
	Target   string  `json:"target"`
	LastRead *int64  `json:"last_read,omitempty"`
	Draft    *string `json:"draft,omitempty"`
	Muted    *bool   `json:"muted,omitempty"`
}
