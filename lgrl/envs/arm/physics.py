"""One arm and its boxes, in a dedicated PyBullet client."""

import os
import weakref
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from lgrl.envs.arm import layout
from lgrl.envs.arm.layout import BOX_HALF_EXTENT, FOREARM, SHOULDER_HEIGHT, TIP_RADIUS, UPPER_ARM
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError

_SUBSTEPS, _TIME_STEP = 6, 1 / 60
_MOTORS, _TIP_LINK = [0, 1, 2], 3
_IDENTITY_QUATERNION = (0, 0, 0, 1)
_STEEL, _ORANGE, _WHITE = (0.25, 0.27, 0.3, 1), (0.95, 0.55, 0.15, 1), (1, 1, 1, 1)


@cache
def _import_pybullet() -> Any:
    # PyBullet prints its build time from C on import, and has no option to disable that.
    stderr_copy = os.dup(2)
    try:
        with open(os.devnull, "w") as null_file:  # noqa: PTH123
            os.dup2(null_file.fileno(), 2)
            import pybullet
    except ImportError as error:
        raise UserError("The arm needs PyBullet. Run: pip install 'lgrl[arm]'") from error
    finally:
        os.dup2(stderr_copy, 2)
        os.close(stderr_copy)
    return pybullet


class _Client:
    """Passes `physicsClientId`, which defaults to the first client, to each call. `BulletClient` prints to stdout."""

    def __init__(self) -> None:
        self._id = _import_pybullet().connect(_import_pybullet().DIRECT)
        # Runs at most once, since PyBullet reuses ids, and also for a client that is garbage-collected unclosed.
        self.disconnect = weakref.finalize(self, _import_pybullet().disconnect, self._id)

    def __reduce__(self) -> NoReturn:
        """A copy of the id would control the original's physics."""
        raise UserError("An arm simulator cannot be copied or pickled. Copy its Gymnasium environment instead.")

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(_import_pybullet(), name)
        vars(self)[name] = partial(attribute, physicsClientId=self._id) if callable(attribute) else attribute
        return vars(self)[name]


class Arm:
    def __init__(self, colours: Sequence[str], image_size: tuple[int, int]) -> None:
        self._bullet = bullet = _Client()
        self._image_size = image_size
        bullet.setGravity(0, 0, -9.81)
        bullet.setPhysicsEngineParameter(fixedTimeStep=_TIME_STEP, deterministicOverlappingPairs=1)
        bullet.createMultiBody(0, bullet.createCollisionShape(bullet.GEOM_PLANE), self._create_invisible_body())
        self._arm = self._build_arm()
        self._boxes = [
            bullet.createMultiBody(
                0, *self._create_block((BOX_HALF_EXTENT,) * 3, (0, 0, 0), (*layout.COLOURS[name], 1)), (5, 0, 0)
            )
            for name in colours
        ]
        self._initial_state = bullet.saveState()
        self._views = {key: bullet.computeViewMatrix(*camera) for key, camera in layout.CAMERAS.items()}
        self._projection = bullet.computeProjectionMatrixFOV(
            layout.FIELD_OF_VIEW, image_size[1] / image_size[0], layout.NEAR, layout.FAR
        )

    def _create_invisible_body(self) -> int:
        """A body without a visual shape would be rendered as its collision shape."""
        return self._create_block((1e-3,) * 3, (0, 0, -1), (0, 0, 0, 0))[1]

    def _create_block(
        self, half_extents: Sequence[float], centre: Sequence[float], colour: Sequence[float]
    ) -> tuple[int, int]:
        bullet = self._bullet
        return (
            bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=half_extents, collisionFramePosition=centre),
            bullet.createVisualShape(
                bullet.GEOM_BOX, halfExtents=half_extents, visualFramePosition=centre, rgbaColor=colour
            ),
        )

    def _build_arm(self) -> int:
        bullet = self._bullet
        centres = [(0, 0, SHOULDER_HEIGHT / 2), (UPPER_ARM / 2, 0, 0), (FOREARM / 2, 0, 0), (0, 0, 0)]
        half_extents = [
            (0.045, 0.045, SHOULDER_HEIGHT / 2 - 0.01),
            (UPPER_ARM / 2, 0.025, 0.025),
            (FOREARM / 2, 0.018, 0.018),
        ]
        links = map(
            self._create_block,
            [*half_extents, (TIP_RADIUS,) * 3],
            centres,
            [_STEEL, _ORANGE, _STEEL, _WHITE],
            strict=True,
        )
        collisions, visuals = zip(*links, strict=True)
        arm = bullet.createMultiBody(
            baseMass=0,
            baseVisualShapeIndex=self._create_invisible_body(),
            linkMasses=[1, 0.6, 0.4, 0.1],
            linkCollisionShapeIndices=collisions,
            linkVisualShapeIndices=visuals,
            linkPositions=[(0, 0, 0), (0, 0, SHOULDER_HEIGHT), (UPPER_ARM, 0, 0), (FOREARM, 0, 0)],
            linkOrientations=[_IDENTITY_QUATERNION] * 4,
            linkInertialFramePositions=centres,
            linkInertialFrameOrientations=[_IDENTITY_QUATERNION] * 4,
            linkParentIndices=[0, 1, 2, 3],
            linkJointTypes=[bullet.JOINT_REVOLUTE] * 3 + [bullet.JOINT_FIXED],
            linkJointAxis=[(0, 0, 1), (0, 1, 0), (0, 1, 0), (0, 0, 1)],
        )
        return int(arm)

    def reset(self, joints: np.ndarray, boxes: np.ndarray) -> None:
        self._bullet.restoreState(self._initial_state)  # clears the solver's cached contacts
        for motor in _MOTORS:
            self._bullet.resetJointState(self._arm, motor, joints[motor])
        for box, centre in zip(self._boxes, boxes, strict=True):
            self._bullet.resetBasePositionAndOrientation(box, centre, _IDENTITY_QUATERNION)

    def drive_motors(self, target_angles: np.ndarray) -> list[int]:
        """Drive the motors toward `target_angles` for one step. Return the indices of the first boxes in contact."""
        bullet = self._bullet
        bullet.setJointMotorControlArray(
            self._arm, _MOTORS, bullet.POSITION_CONTROL, target_angles, forces=[40] * 3, positionGains=[0.4] * 3
        )
        for _ in range(_SUBSTEPS):
            bullet.stepSimulation()
            # A contact's entries 2, 8 and 9 are the other body, the distance and the force.
            contact_bodies = {point[2] for point in bullet.getContactPoints(self._arm) if point[8] <= 0 or point[9] > 0}
            if boxes := [index for index, box in enumerate(self._boxes) if box in contact_bodies]:
                return boxes
        return []

    @property
    def joints(self) -> np.ndarray:
        return np.array([state[0] for state in self._bullet.getJointStates(self._arm, _MOTORS)])

    @property
    def tip(self) -> np.ndarray:
        return np.array(self._bullet.getLinkState(self._arm, _TIP_LINK, computeForwardKinematics=True)[0])

    def render_camera(self, camera: str = "image", with_depth: bool = False) -> tuple[np.ndarray, ...]:
        """Return each pixel's colour, depth buffer value and body id (-1 for the floor), in row-major order.

        The depths are empty without `with_depth`. The CPU renderer gives the same output on every machine.
        """
        height, width = self._image_size
        bullet = self._bullet
        _, _, pixels, depths, bodies = bullet.getCameraImage(
            width, height, self._views[camera], self._projection, (1, 0.5, 2), renderer=bullet.ER_TINY_RENDERER
        )
        # PyBullet's source build returns tuples, and `bytearray` converts one 15 times as fast as `np.asarray`.
        colours = np.frombuffer(bytearray(pixels), np.uint8).reshape(-1, 4)[:, :3]
        return colours, np.ravel(depths if with_depth else ()), np.ravel(bodies)

    def render_mask(self) -> np.ndarray:
        bodies = self.render_camera()[2].reshape(self._image_size)
        return np.select([bodies == box for box in self._boxes], range(len(self._boxes)), NO_INDEX)

    def close(self) -> None:
        self._bullet.disconnect()
