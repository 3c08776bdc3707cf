(* Three domains allocate, each inside an effect handler, and so on two fibers. *)
let[@inline never] work id =
  let own = String.make 10 (Char.chr (65 + id)) in
  let rec loop n kept = if n = 0 then kept else loop (n - 1) (Sys.opaque_identity (n, fst kept)) in
  fst (loop 5_000_000 (0, 0)) + String.length own

let[@inline never] handled id () =
  1 + Effect.Deep.try_with work id { effc = (fun _ -> None) }

let () = List.init 3 (fun id -> Domain.spawn (handled id)) |> List.iter (fun d -> ignore (Domain.join d))
