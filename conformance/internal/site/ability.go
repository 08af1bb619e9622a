package site

// Ability is something that a word of the vocabulary asks of a site. It reads on from "needs".
// As an error, it says that the site lacks it.
type Ability string

const (
	ProxyFaults   Ability = "faults between the operator and the API server"
	OwnOperator   Ability = "a process of the operator to itself"
	Undivided     Ability = "an operator that serves no other spec meanwhile"
	PromptNode    Ability = "a node that acts at once, and tells of its processes"
	NodeFaults    Ability = "a node that evicts or loses a pod on request"
	AbsentImage   Ability = "a pod whose image cannot be had"
	Restarts      Ability = "to stop and start the operator"
	Reconfiguring Ability = "to change the operator's arguments or environment"
	RequestLog    Ability = "the log of the operator's requests"
	Scheduling    Ability = "to decide which pods are scheduled"
	NoAdmission   Ability = "the operator's admission turned off"
	Disturbance   Ability = "a load or an input that could disturb the operator's other users"
	SharedVolume  Ability = "a volume that pods share"
	NoOtherKueue  Ability = "to play Kueue, which the cluster may run itself"
	PromptRefresh Ability = "a kubelet that refreshes mounted files within seconds"
	Usage         Ability = "the usage of containers from metrics.k8s.io"
)

func (a Ability) Error() string { return "it needs " + string(a) }
