package api

// Operations on groups and bare streams.
const (
	Groups       Op[None, []Group] = "groups"
	Joins        Op[None, []Join]  = "joins" // open ones, then the last few that ended
	CreateGroup  Op[Name, Group]   = "group-create"
	JoinGroup    Op[Name, Join]    = "group-join" // mints a voucher, or returns the one already open
	AddMember    Op[Voucher, Join] = "group-add"
	Withdraw     Op[Voucher, None] = "group-withdraw" // our own voucher if Voucher is empty, else stop answering that one
	LeaveGroup   Op[Name, None]    = "group-leave"    // deletes its keys and history
	RemoveMember Op[Person, None]  = "group-remove"   // shuts them out, for everyone
	HideMember   Op[Person, None]  = "group-hide"     // here only: they can still read
	NameMember   Op[Person, None]  = "group-petname"
	ScanGroup    Op[Name, None]    = "group-scan" // step past lost boxes, and ask for skipped ones again

	Streams      Op[None, []Stream]     = "streams"
	NewStream    Op[Name, Stream]       = "stream-new"
	FollowStream Op[Capability, Stream] = "stream-follow"
	WriteStream  Op[BoxData, Box]       = "stream-write"
	ReadStream   Op[BoxNumber, []Box]   = "stream-read"   // up to 1000 boxes from Box on
	DeleteBox    Op[BoxNumber, None]    = "stream-delete" // writes a tombstone
	ForgetStream Op[Name, None]         = "stream-forget"
)

// Name names a group, stream or topic.
type Name struct {
	Name string `json:"name"`
	// Confirmed answers an [Error] with Confirm set.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Group is a group that we are in or are joining.
type Group struct {
	Name    string   `json:"name"`
	State   string   `json:"state"`   // joining, member or removed
	Members int      `json:"members"` // ourselves included
	People  []Member `json:"people"`
	Hint    string   `json:"hint,omitempty"`
}

// Member is one person in a group.
type Member struct {
	Name    string `json:"name"` // as in Message.From
	Key     string `json:"key"`
	Me      bool   `json:"me"`
	Behind  int    `json:"behind"`           // boxes of theirs that others have read and we have not
	Unacked int    `json:"unacked"`          // messages of ours that they have not acknowledged
	Hidden  bool   `json:"hidden,omitempty"` // we do not read them, and Members leaves them out. They can still read
}

// Person names a member by name or by the start of their key.
type Person struct {
	Group     string `json:"group"`
	Member    string `json:"member"`
	Petname   string `json:"petname,omitempty"`
	Confirmed bool   `json:"confirmed,omitempty"`
}

// Voucher is a voucher as the user typed or pasted it.
type Voucher struct {
	Group     string `json:"group"`
	Voucher   string `json:"voucher"`
	Confirmed bool   `json:"confirmed,omitempty"`
}

// Join is the progress of one voucher, on either side.
type Join struct {
	Group   string   `json:"group"`
	Role    string   `json:"role"` // newcomer or inductor
	Voucher string   `json:"voucher"`
	Who     string   `json:"who"`   // the newcomer's name, once known
	State   string   `json:"state"` // open, done or failed
	Steps   []string `json:"steps"`
	Step    int      `json:"step"` // how many of Steps are done
	Note    string   `json:"note"` // what it waits for, or why it failed and what to do
}

// Stream is a stream that we write or follow, bare or as part of a group.
type Stream struct {
	Name         string `json:"name"`         // a bare stream's name, or group/member
	Group        string `json:"group"`        // empty for a bare stream
	Role         string `json:"role"`         // write or follow
	Position     int64  `json:"position"`     // boxes written or read
	LastBox      string `json:"last_box"`     // what the last one was, in words
	Subscription string `json:"subscription"` // direct, push, poll or empty
	Epoch        int64  `json:"epoch"`        // of the last box; 0 if there is none
	Pending      int    `json:"pending"`      // boxes that no replica has yet
	Problem      string `json:"problem"`
	ReadCap      string `json:"read_cap,omitempty"` // bare streams only
}

// Capability is a read capability as the user typed or pasted it.
type Capability struct {
	Name    string `json:"name"`
	ReadCap string `json:"read_cap"`
}

// BoxData is the contents for a stream's next box.
type BoxData struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// BoxNumber names a box, counted from 0 at the capability's own index.
type BoxNumber struct {
	Name      string `json:"name"`
	Box       int64  `json:"box"`
	Confirmed bool   `json:"confirmed,omitempty"`
	// AfterTurn has ReadStream add the earlier boxes that have come late, after this turn.
	AfterTurn int64 `json:"after_turn,omitempty"`
}

// Box is a box of a bare stream.
type Box struct {
	Box   int64  `json:"box"`
	State string `json:"state"` // queued, stored, received, deleted, unreadable or missing
	Text  string `json:"text"`
	Data  []byte `json:"data"` // exactly as written; not safe to print
	Turn  int64  `json:"turn"` // rises with each box that is stored or changed
}
