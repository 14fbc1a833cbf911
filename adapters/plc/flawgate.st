(* The PLC's side of Flawgate's handshake, in IEC 61131-3 Structured Text.
   Call one instance in every scan. It diverts every part unless all its checks hold. *)

TYPE
    FlawgateWords : ARRAY[0..31] OF INT;
    FlawgateId : ARRAY[0..15] OF INT; (* two characters a word, padded with zeros *)
    FlawgatePart : STRUCT
        InUse : BOOL;
        Decided : BOOL;
        Passes : BOOL;
        Id : FlawgateId;
        TriggerNo : INT;
        BootId : INT;
        Verdict : INT;
        Reason : INT;
        Age : TIME;
    END_STRUCT;
    FlawgateParts : ARRAY[0..15] OF FlawgatePart; (* those between the trigger and the gate *)
END_TYPE

FUNCTION_BLOCK FlawgateLink
VAR_INPUT
    FromFlawgate : FlawgateWords; (* a copy of the block that Flawgate writes *)
    Enable : BOOL;
    FaultReset : BOOL;
    Recipe : INT := 1;
    TimeLimit : TIME := T#1000ms; (* from a part's first trigger to its result *)
    Trigger : BOOL; (* on a rising edge, while not Busy, the next four are sent *)
    FirstView : BOOL; (* this trigger begins a part *)
    Command : INT := 2; (* 1 view, 2 last view, 3 abort, 4 end of a film *)
    View : INT := 1;
    PartId : FlawgateId;
    AtGate : BOOL; (* on a rising edge, Pass is set for the part named GateId *)
    GateId : FlawgateId;
END_VAR
VAR_OUTPUT
    ToFlawgate : FlawgateWords; (* copy it to the block that Flawgate reads *)
    Ready : BOOL; (* a part may be sent in *)
    Busy : BOOL; (* the last trigger is not yet acknowledged *)
    Armed : BOOL; (* it is, so a camera's hardware trigger may be pulsed *)
    Exposed : BOOL; (* its frames have arrived, so the part may move *)
    FaultCode : INT;
    Pass : BOOL; (* only while AtGate; a part passes once *)
    Verdict : INT; (* of the part at the gate; 0 if none came in time *)
    Reason : INT;
    NewResult : BOOL; (* for one scan; FromFlawgate holds it, and word 12 a weld's section *)
END_VAR
VAR
    Parts : FlawgateParts;
    Clock : TON;
    Restart : BOOL;
    Last, Lapse, SinceBeat, AgentQuiet, Waiting : TIME;
    AgentBeat, LastResult : INT;
    Heard, Alive, WasTrigger, WasAtGate, Same : BOOL;
    Slot, Free, I : INT;
END_VAR

(* The time since the last scan. The timer is started afresh long before it would run out. *)
Clock(IN := NOT Restart, PT := T#1h);
IF Clock.ET >= Last THEN Lapse := Clock.ET - Last; END_IF;
Last := Clock.ET;
Restart := Last > T#30m;

(* Heartbeats *)
SinceBeat := SinceBeat + Lapse;
IF SinceBeat >= T#100ms THEN
    SinceBeat := T#0ms;
    ToFlawgate[0] := ToFlawgate[0] MOD 32767 + 1;
END_IF;
IF FromFlawgate[0] <> AgentBeat THEN
    AgentQuiet := T#0ms;
ELSIF AgentQuiet < T#1s THEN
    AgentQuiet := AgentQuiet + Lapse;
END_IF;
Alive := Heard AND AgentQuiet < T#1s;
Heard := Heard OR (FromFlawgate[0] <> AgentBeat AND AgentBeat <> 0);
AgentBeat := FromFlawgate[0];

ToFlawgate[1] := BOOL_TO_INT(Enable);
ToFlawgate[2] := BOOL_TO_INT(FaultReset);
ToFlawgate[3] := Recipe;
FaultCode := FromFlawgate[3];

(* A part whose time has run out stays undecided for good. *)
FOR Slot := 0 TO 15 DO
    IF Parts[Slot].InUse AND Parts[Slot].Age < T#1d THEN
        Parts[Slot].Age := Parts[Slot].Age + Lapse;
        Parts[Slot].Decided := Parts[Slot].Decided OR Parts[Slot].Age > TimeLimit;
    END_IF;
END_FOR;

(* Triggers. The signals are held until they are acknowledged, or that is given up. *)
IF Busy THEN
    Waiting := Waiting + Lapse;
    Busy := FromFlawgate[6] <> ToFlawgate[31] AND Waiting <= TimeLimit;
END_IF;
IF Trigger AND NOT WasTrigger THEN
    (* An earlier part with this id must not lend this one its accept, nor an aborted one keep it. *)
    Free := 0;
    FOR Slot := 0 TO 15 DO
        Same := Parts[Slot].InUse;
        FOR I := 0 TO 15 DO
            Same := Same AND Parts[Slot].Id[I] = PartId[I];
        END_FOR;
        IF Same AND (FirstView OR Command = 3 OR Busy) THEN
            Parts[Slot].InUse := FALSE;
        END_IF;
        IF Parts[Free].InUse AND (NOT Parts[Slot].InUse OR Parts[Slot].Age > Parts[Free].Age) THEN
            Free := Slot;
        END_IF;
    END_FOR;
    IF NOT Busy THEN
        ToFlawgate[5] := FromFlawgate[1];
        ToFlawgate[6] := Command;
        ToFlawgate[7] := View;
        FOR I := 0 TO 15 DO
            ToFlawgate[15 + I] := PartId[I];
        END_FOR;
        ToFlawgate[31] := ToFlawgate[31] MOD 32767 + 1;
        Busy := TRUE;
        Waiting := T#0ms;
        IF FirstView AND Command <> 3 THEN
            Parts[Free].InUse := TRUE;
            Parts[Free].Decided := FALSE;
            Parts[Free].Passes := FALSE;
            Parts[Free].Id := PartId;
            Parts[Free].TriggerNo := ToFlawgate[31];
            Parts[Free].BootId := FromFlawgate[1];
            Parts[Free].Verdict := 0;
            Parts[Free].Reason := 0;
            Parts[Free].Age := T#0ms;
        END_IF;
    END_IF;
END_IF;
WasTrigger := Trigger;
Ready := Alive AND FromFlawgate[2] = 1 AND FromFlawgate[5] = Recipe;
Armed := ToFlawgate[31] <> 0 AND FromFlawgate[6] = ToFlawgate[31];
Exposed := Armed AND FromFlawgate[7] = ToFlawgate[31];

(* Results. A write that timed out can land later, so nothing is believed that does not match. *)
NewResult := FromFlawgate[31] = 1 AND FromFlawgate[8] <> LastResult;
IF NewResult THEN
    LastResult := FromFlawgate[8];
    ToFlawgate[4] := LastResult;
    FOR Slot := 0 TO 15 DO
        Same := Parts[Slot].InUse AND NOT Parts[Slot].Decided AND FromFlawgate[12] = 0;
        Same := Same AND Parts[Slot].TriggerNo = FromFlawgate[9];
        Same := Same AND Parts[Slot].BootId = FromFlawgate[1];
        FOR I := 0 TO 15 DO
            Same := Same AND Parts[Slot].Id[I] = FromFlawgate[15 + I];
        END_FOR;
        IF Same THEN
            Parts[Slot].Decided := TRUE;
            Parts[Slot].Passes := Alive AND FromFlawgate[10] = 23130;
            Parts[Slot].Verdict := FromFlawgate[10];
            Parts[Slot].Reason := FromFlawgate[11];
        END_IF;
    END_FOR;
END_IF;

(* The gate *)
IF AtGate AND NOT WasAtGate THEN
    Verdict := 0;
    Reason := 0;
    FOR Slot := 0 TO 15 DO
        Same := Parts[Slot].InUse;
        FOR I := 0 TO 15 DO
            Same := Same AND Parts[Slot].Id[I] = GateId[I];
        END_FOR;
        IF Same THEN
            Pass := Parts[Slot].Passes;
            Verdict := Parts[Slot].Verdict;
            Reason := Parts[Slot].Reason;
            Parts[Slot].InUse := FALSE;
        END_IF;
    END_FOR;
END_IF;
Pass := Pass AND AtGate;
WasAtGate := AtGate;
END_FUNCTION_BLOCK
