# Example Prometheus rules. Every replica reports every fleet, hence `max by (fleet)`.
groups:
  - name: cgrdqn
    rules:
      - alert: CgrdqnMissedSlots
        expr: max by (fleet) (increase(cgrdqn_fleet_missed_slots_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Fleet {{ $labels.fleet }} had slots with no schedule, in which every drone was off."

      - alert: CgrdqnUnmetSites
        expr: max by (fleet) (avg_over_time(cgrdqn_fleet_unmet_sites[10m]) / cgrdqn_fleet_sites) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of fleet {{ $labels.fleet }}'s sites are unmet, by what drones ran and delivered."
          description: >-
            The schedules expect
            {{ with printf "max(cgrdqn_fleet_planned_unmet_sites{fleet='%s'})" $labels.fleet | query }}{{ . | first | value }}{{ end }}
            to be unmet. `cgrdqn schedule` says why, and `cgrdqn status` lists faulty drones.

      - alert: CgrdqnFaultyDrones
        expr: max by (fleet, kind) (cgrdqn_fleet_faulty_drones) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Fleet {{ $labels.fleet }} has drones with the fault {{ $labels.kind }}. `cgrdqn status` names them."

      - alert: CgrdqnSilentDrones
        expr: max by (fleet) (cgrdqn_fleet_silent_drones) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Fleet {{ $labels.fleet }} has drones that have stopped reporting."

      - alert: CgrdqnFallbacks
        expr: max by (fleet) (increase(cgrdqn_fleet_fallbacks_total[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "margin keeps standing in for fleet {{ $labels.fleet }}'s scheduler, which is late or failing."

      - alert: CgrdqnArchiveAway
        expr: min(cgrdqn_archive_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A replica cannot move rows to the archive. Scheduling goes on. `cgrdqn archive status` says why."

      - alert: CgrdqnArchiveBacklog
        expr: max(cgrdqn_archive_backlog_seconds) > 3600
        labels: {severity: critical}
        annotations:
          summary: "Rows have waited over an hour for the archive. They take Redis's memory, which scheduling needs."

      - alert: CgrdqnStoreClock
        expr: max(abs(cgrdqn_store_clock_offset_seconds)) > 60
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Redis's clock is over a minute from the service's time. Scheduling goes on, but one of them is wrong."

      - alert: CgrdqnStoreAway
        expr: max(cgrdqn_store_up) == 0 or absent(cgrdqn_store_up)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica is ready, or none is running. /readyz says why."
