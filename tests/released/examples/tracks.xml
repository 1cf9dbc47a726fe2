<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented: one minute at the market of counts.csv, in the form of SUMO's floating car data. -->
<fcd-export>
    <timestep time="0.00">
        <vehicle id="car1" x="13.541779" y="52.435573" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="4.00">
        <vehicle id="car1" x="13.542486" y="52.435573" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="8.00">
        <vehicle id="car1" x="13.543194" y="52.435573" type="passenger" speed="12.00"/>
        <vehicle id="car2" x="13.545021" y="52.435627" type="passenger" speed="11.00"/>
    </timestep>
    <timestep time="12.00">
        <vehicle id="car1" x="13.543901" y="52.435573" type="passenger" speed="12.00"/>
        <vehicle id="car2" x="13.544372" y="52.435627" type="passenger" speed="11.00"/>
        <vehicle id="bike1" x="13.543444" y="52.434701" type="bicycle" speed="5.00"/>
    </timestep>
    <timestep time="16.00">
        <vehicle id="car1" x="13.544608" y="52.435573" type="passenger" speed="12.00"/>
        <vehicle id="car2" x="13.543724" y="52.435627" type="passenger" speed="11.00"/>
        <vehicle id="bus1" x="13.542044" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="bike1" x="13.543444" y="52.434881" type="bicycle" speed="5.00"/>
    </timestep>
    <timestep time="20.00">
        <vehicle id="car2" x="13.543076" y="52.435627" type="passenger" speed="11.00"/>
        <vehicle id="bus1" x="13.542575" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="car3" x="13.543444" y="52.434612" type="passenger" speed="13.00"/>
        <vehicle id="bike1" x="13.543444" y="52.435061" type="bicycle" speed="5.00"/>
    </timestep>
    <timestep time="24.00">
        <vehicle id="car2" x="13.542428" y="52.435627" type="passenger" speed="11.00"/>
        <vehicle id="bus1" x="13.543105" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="car3" x="13.543444" y="52.435079" type="passenger" speed="13.00"/>
        <vehicle id="bike1" x="13.543444" y="52.435241" type="bicycle" speed="5.00"/>
    </timestep>
    <timestep time="28.00">
        <vehicle id="car2" x="13.541779" y="52.435627" type="passenger" speed="11.00"/>
        <vehicle id="bus1" x="13.543636" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="car3" x="13.543444" y="52.435546" type="passenger" speed="13.00"/>
        <vehicle id="bike1" x="13.543444" y="52.435420" type="bicycle" speed="5.00"/>
    </timestep>
    <timestep time="32.00">
        <vehicle id="bus1" x="13.544166" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="car3" x="13.543444" y="52.436013" type="passenger" speed="13.00"/>
        <vehicle id="bike1" x="13.543444" y="52.435600" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.544726" y="52.435627" type="delivery" speed="10.00"/>
    </timestep>
    <timestep time="36.00">
        <vehicle id="bus1" x="13.544697" y="52.435573" type="bus" speed="9.00"/>
        <vehicle id="car3" x="13.543444" y="52.436481" type="passenger" speed="13.00"/>
        <vehicle id="bike1" x="13.543444" y="52.435780" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.544137" y="52.435627" type="delivery" speed="10.00"/>
    </timestep>
    <timestep time="40.00">
        <vehicle id="bike1" x="13.543444" y="52.435959" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.543547" y="52.435627" type="delivery" speed="10.00"/>
        <vehicle id="car4" x="13.543444" y="52.434827" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="44.00">
        <vehicle id="bike1" x="13.543444" y="52.436139" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.542958" y="52.435627" type="delivery" speed="10.00"/>
        <vehicle id="car4" x="13.543444" y="52.435259" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="48.00">
        <vehicle id="bike1" x="13.543444" y="52.436319" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.542369" y="52.435627" type="delivery" speed="10.00"/>
        <vehicle id="car4" x="13.543444" y="52.435690" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="52.00">
        <vehicle id="bike1" x="13.543444" y="52.436499" type="bicycle" speed="5.00"/>
        <vehicle id="van1" x="13.541779" y="52.435627" type="delivery" speed="10.00"/>
        <vehicle id="car4" x="13.543444" y="52.436121" type="passenger" speed="12.00"/>
    </timestep>
    <timestep time="56.00">
        <vehicle id="car4" x="13.543444" y="52.436553" type="passenger" speed="12.00"/>
    </timestep>
</fcd-export>
